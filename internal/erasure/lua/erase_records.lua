#!lua flags=allow-oom
-- Gives messages that have ended a record with no content, and forgets why they failed.
--
-- Input   {ids, records}: by id, a route and a content

local call = require("call")
local messages = require("messages")

local RECORDS, FAILING = call.key("records"), call.key("failing")

local function forget_failure(message)
  local packed = message.route.path and redis.call("HGET", FAILING, message.route.path)
  if packed and packed:find(message.id, 1, true) then
    call.write("HDEL", FAILING, message.route.path)
  end
end

return call.once(function(input)
  messages.load(input.ids)
  for _, id in ipairs(input.ids) do
    local message = messages.get(id)
    if message then
      forget_failure(message)
      call.write("HSET", RECORDS, id, cmsgpack.pack(call.FORMAT, message.first_entry, message.due) .. input.records[id])
    end
  end
  return true
end)
