#!lua flags=no-writes
-- One page of a scan for an endpoint's deliveries that have failed and are to be tried again.
--
-- Input   {endpoint, cursor, count}
-- Result  {cursor, messages}; the cursor is "0" after the last page

local call = require("call")
local messages = require("messages")

return call.query(function(input)
  local first_messages = "*." .. input.endpoint
  local scan = redis.call("HSCAN", call.key("records"), input.cursor, "MATCH", first_messages, "COUNT", input.count)
  local views = {}
  for i = 1, #scan[2], 2 do
    local message = messages.get(scan[2][i])
    if messages.is_pending(message) and message.retried > 0 then
      views[#views + 1] = messages.view(message)
    end
  end
  return { cursor = scan[1], messages = views }
end)
