-- Pull queues: lanes that never have room for a worker, so their messages stay on
-- the wait list until a consumer receives them.
--
-- pull-ages:<name>  a queue's unfinished messages, scored by when they first fell due
-- pulled            the messages that consumers hold, scored by when they last fell due

local bulk = require("bulk")
local call = require("call")
local lanes = require("lanes")
local named_lanes = require("named_lanes")
local notify = require("notify")

local pulls = named_lanes("pull", {
  room = function()
    return 0
  end,
  on_waiters = function(queue)
    notify("pull:" .. queue.name)
  end,
})

pulls.held_key = call.key("pulled")

local ages, held = {}, bulk.sorted_set(pulls.held_key)

-- Notes since when a message that a consumer takes has been due, or false that it is back.
function pulls.set_held(message, since)
  held[message.id] = since
end

-- Notes since when a message has been due, or false that it has ended.
function pulls.set_age(message, since)
  local name = message.route.pull
  ages[name] = ages[name] or bulk.sorted_set(call.key("pull-ages:" .. name))
  ages[name][message.id] = since
end

function pulls.offer(message)
  lanes.park(pulls.get(message.route.pull), message.id)
end

return pulls
