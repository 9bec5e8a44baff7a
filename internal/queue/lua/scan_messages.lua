#!lua flags=no-writes
-- One page of a scan for the messages that were unfinished at a moment that the
-- history still covers. Those created since are left out. With no moment, it is a
-- scan for all.
--
-- Input   {cursor, count, as_of}
-- Result  {cursor, messages}; the cursor is "0" after the last page

local call = require("call")
local history = require("history")
local messages = require("messages")

local function was_unfinished(message, as_of)
  if history.time_of(message.first_entry) >= as_of then
    return false
  end
  -- A dead letter retried since counts too, as its replacement does not.
  return messages.is_pending(message)
    or history.time_of(message.last_entry) >= as_of
    or (message.phase == "dead" and message.due >= as_of)
end

return call.query(function(input)
  local cursor, found = messages.scan(input.cursor, input.count)
  local views = {}
  for _, message in ipairs(found) do
    if not input.as_of or was_unfinished(message, input.as_of) then
      views[#views + 1] = messages.view(message)
    end
  end
  return { cursor = cursor, messages = views }
end)
