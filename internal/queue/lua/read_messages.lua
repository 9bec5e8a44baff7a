#!lua flags=no-writes
-- Input   [id]
-- Result  a view of each message that exists

local call = require("call")
local messages = require("messages")

return call.query(function(ids)
  messages.load(ids)
  local views = {}
  for _, id in ipairs(ids) do
    local message = messages.get(id)
    views[#views + 1] = message and messages.view(message) or nil
  end
  return views
end)
