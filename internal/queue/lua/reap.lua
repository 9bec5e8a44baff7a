#!lua flags=allow-oom
-- Makes messages ready again whose worker has gone silent. No retry is spent.
--
-- Input   {limit, as_of}: the most leases to take back, of those expired by then
-- Result  how many were

local bulk = require("bulk")
local call = require("call")
local leases = require("leases")
local lifecycle = require("lifecycle")
local messages = require("messages")

return call.once(function(input)
  local ids = bulk.due(leases.key, input.limit, input.as_of)
  messages.load(ids)
  for _, id in ipairs(ids) do
    local message = messages.expect(id)
    if lifecycle.end_attempt(message) then
      message.lost_leases = message.lost_leases + 1
      lifecycle.try_again(message)
    end
  end
  return #ids
end)
