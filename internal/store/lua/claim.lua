#!lua flags=allow-oom
-- Leases ready messages to a worker, oldest first.
--
-- Input   {lease, lease_ms, slots, bytes}: at most slots messages, and none
--         more once their sizes reach bytes
-- Result  {signing_key, messages, more}; more says that others may be ready

local call = require("call")
local lifecycle = require("lifecycle")
local messages = require("messages")
local ready = require("ready")

local function claim(worker)
  local ids = ready.peek(worker.slots)
  messages.load(ids)

  local claimed, seen = {}, 0
  while seen < #ids and worker.bytes > 0 do
    seen = seen + 1
    local message = messages.get(ids[seen])
    if message and message.phase == "waiting" then
      lifecycle.start_attempt(message, worker.lease, worker.lease_ms)
      claimed[#claimed + 1] = message.id
      worker.bytes = worker.bytes - message.route.size
    end
  end
  return { ids = claimed, more = ready.drop(seen) > 0 }
end

-- Only ids go in the kept reply, so that records are not written a second time.
local result = cmsgpack.unpack(call.once(claim))
local views = {}
for _, id in ipairs(result.ids) do
  local message = messages.get(id)
  if message and message.lease then
    views[#views + 1] = messages.view(message)
  end
end
return cmsgpack.pack({
  signing_key = redis.call("HGET", call.meta, "current_key"),
  messages = views,
  more = result.more,
})
