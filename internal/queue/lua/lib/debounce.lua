-- Debouncing: a new message cancels the one that is still waiting under its key,
-- and waits out the quiet time afresh, though never past the first one's deadline.

local call = require("call")
local due_times = require("due_times")
local lifecycle = require("lifecycle")
local messages = require("messages")

-- Takes {key, quiet, max_wait}, and returns when the new message falls due.
return function(id, debounce)
  local key, deadline = call.key("debounce:" .. debounce.key), due_times.after(debounce.max_wait)

  local packed = redis.call("GET", key)
  if packed then
    local previous_id, previous_deadline = cmsgpack.unpack(packed)
    local previous = messages.get(previous_id)
    if previous and previous.phase == "waiting" and previous.retried == 0 and previous.due > call.now then
      lifecycle.cancel(previous)
      deadline = previous_deadline
    end
  end

  local due = math.min(due_times.after(debounce.quiet), deadline)
  call.write("SET", key, cmsgpack.pack(id, deadline), "PXAT", due + 1)
  return due
end
