-- Timers: a sorted set of message ids, scored by the time they fall due.

local bulk = require("bulk")
local call = require("call")
local notify = require("notify")

local timers = { key = call.key("timers") }

local changes = bulk.sorted_set(timers.key)
local earliest_set

-- Gives a message a timer, even if its time has passed.
function timers.add(message)
  changes[message.id] = message.due
  if not earliest_set or message.due < earliest_set then
    earliest_set = message.due
  end
end

function timers.has(message)
  if changes[message.id] ~= nil then
    return changes[message.id] ~= false
  end
  return redis.call("ZSCORE", timers.key, message.id) ~= false
end

function timers.clear(message)
  changes[message.id] = false
end

call.on_commit("state", function()
  if earliest_set and earliest_set < (bulk.first_score(timers.key) or math.huge) then
    notify("timer")
  end
end)

return timers
