-- When a message falls due, and where that puts it.

local call = require("call")
local fetchers = require("fetchers")
local history = require("history")
local lanes = require("lanes")
local messages = require("messages")
local ready = require("ready")

local due_times = {}

-- Returns the time that is at least delay_ms away, though call.now is rounded down.
function due_times.after(delay_ms)
  return delay_ms > 0 and call.now + delay_ms + 1 or call.now
end

-- Returns when something with {at | delay} falls due. A time long past counts as
-- now, or the message would look that late.
function due_times.of(wanted)
  return (wanted.at and math.max(wanted.at, call.now)) or (wanted.delay and due_times.after(wanted.delay)) or call.now
end

-- Gives a waiting message another due time, and leaves it where it is.
function due_times.change(message, due)
  message.due = due
  messages.save(message)
  history.log(message, "MOVED", nil, due)
end

-- Puts a waiting message where it will be taken from at its due time, which may be now.
function due_times.place(message)
  if message.due > call.now then
    require("timers").add(message)
  elseif not message.fetcher then
    ready.push(message.id)
  elseif message.last_entry then
    lanes.park(fetchers.lane(message), message.id)
  else
    lanes.append(fetchers.lane(message), message.id) -- it was made in this script
  end
end

return due_times
