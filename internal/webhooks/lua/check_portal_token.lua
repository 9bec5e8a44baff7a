#!lua flags=no-writes
-- Says whether a portal token works.
--
-- Input   {customer, token}
-- Result  true or false

local call = require("call")
local tokens = require("portal_tokens")

return call.query(function(input)
  return tokens.is_live(input.customer, input.token)
end)
