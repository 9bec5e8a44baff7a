#!lua flags=no-writes
-- One page of a scan for the messages that are waiting or in flight.
--
-- Input   {cursor, count}
-- Result  {cursor, messages}; the cursor is "0" after the last page

local call = require("call")
local messages = require("messages")

return call.query(function(input)
  local cursor, found = messages.scan(input.cursor, input.count)
  local views = {}
  for _, message in ipairs(found) do
    if messages.is_pending(message) then
      views[#views + 1] = messages.view(message)
    end
  end
  return { cursor = cursor, messages = views }
end)
