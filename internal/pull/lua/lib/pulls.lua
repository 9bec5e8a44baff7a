-- Pull queues: lanes that never have a slot for a worker, so their messages stay on
-- the wait list until a consumer receives them. The engine's fetchers.lua says
-- what each function is for.
--
-- pull-ages:<name>  a queue's unfinished messages, scored by when they first fell due
-- pulled            the messages that consumers hold, scored by when they last fell due

local bulk = require("bulk")
local call = require("call")
local named_lanes = require("named_lanes")
local notify = require("notify")

local LANES, HELD = call.key("pull-lanes"), call.key("pulled")
local QUEUES_SEARCHED = 100

local pulls = { kind = "pull", held_key = HELD }

pulls.lanes = named_lanes.kind("pull", {
  free_slots = function()
    return 0
  end,
  on_waiters = function(queue)
    notify("pull:" .. queue.name)
  end,
})

local sets = {}

local function note(key, message, since)
  sets[key] = sets[key] or bulk.sorted_set(key)
  sets[key][message.id] = since
end

function pulls.note_due(message, since)
  note(call.key("pull-ages:" .. message.route.pull), message, since)
end

function pulls.note_held(message, since)
  note(HELD, message, since)
end

function pulls.has_retries(message)
  return message.retried < (tonumber(message.route.retries) or 0)
end

function pulls.is_in_use()
  return redis.call("EXISTS", LANES) == 1
end

function pulls.lane_of(id)
  for _, name in ipairs(redis.call("HRANDFIELD", LANES, QUEUES_SEARCHED)) do
    if redis.call("ZSCORE", call.key("pull-ages:" .. name), id) then
      return name
    end
  end
  return nil
end

function pulls.is_held(id)
  return redis.call("ZSCORE", HELD, id) ~= false
end

return pulls
