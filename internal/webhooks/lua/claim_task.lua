#!lua flags=allow-oom
-- Takes the task that has waited longest for its step, and puts it off for a while. That
-- only spares other nodes the work: advance_task.lua takes one step for each version.
--
-- Input   {lease}
-- Result  {task, open, open_bytes, idle}, with its messages that have not ended, and the time
--         since it stored one; or {wait} if none is due, which is -1 if there are no tasks

local call = require("call")
local messages = require("messages")
local tasks = require("tasks")

local function open_messages(id)
  local packed, open, bytes = redis.call("HGET", tasks.key(id), "open"), {}, 0
  local ids = packed and cmsgpack.unpack(packed) or {}
  messages.load(ids)
  for _, message_id in ipairs(ids) do
    local message = messages.get(message_id)
    if messages.is_pending(message) then
      open[#open + 1], bytes = message_id, bytes + message.bytes
    end
  end
  return open, bytes
end

return call.once(function(input)
  local id, due = unpack(redis.call("ZRANGE", tasks.times, 0, 0, "WITHSCORES"))
  if not id or tonumber(due) > call.now then
    return { wait = id and tonumber(due) - call.now or -1 }
  elseif not tasks.is_running(id) then
    tasks.forget(id)
    return { wait = 0 }
  end
  call.write("ZADD", tasks.times, call.now + input.lease, id)
  local open, bytes = open_messages(id)
  local idle = call.now - (tonumber(redis.call("HGET", tasks.key(id), "sent_at")) or call.now)
  return { task = tasks.view(id), open = open, open_bytes = bytes, idle = idle }
end)
