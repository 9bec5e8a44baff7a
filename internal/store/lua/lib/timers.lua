-- Timers: a sorted set of message ids, scored by the time they fall due.

local bulk = require("bulk")
local call = require("call")
local notify = require("notify")
local pulls = require("pulls")
local ready = require("ready")

local timers = { key = call.key("timers") }

local changes = bulk.sorted_set(timers.key)
local earliest_set

-- Returns the time that is at least delay_ms away, though call.now is rounded down.
function timers.after(delay_ms)
  return delay_ms > 0 and call.now + delay_ms + 1 or call.now
end

-- Returns when something with {at | delay} falls due. A time long past counts as
-- now, or the message would look that late.
function timers.due(wanted)
  return wanted.at and math.max(wanted.at, call.now) or timers.after(wanted.delay or 0)
end

-- Gives a message a timer, even if its time has passed.
function timers.hold(message)
  changes[message.id] = message.due
  earliest_set = math.min(earliest_set or message.due, message.due)
end

-- Makes a message ready at its due time, which may be now.
function timers.set(message)
  if message.due > call.now then
    timers.hold(message)
  elseif message.route.pull then
    pulls.offer(message)
  else
    ready.push(message.id)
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

call.on_commit(function()
  if earliest_set and earliest_set < (bulk.first_score(timers.key) or math.huge) then
    notify("timer")
  end
end)

return timers
