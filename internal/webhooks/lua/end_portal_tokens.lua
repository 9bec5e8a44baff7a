#!lua flags=allow-oom
-- Ends a customer's portal tokens within so many milliseconds: one of them, those of
-- some sessions, or all. None is made to last longer.
--
-- Input   {customer, after, token?, sessions?}; sessions is a set of digests
-- Result  true

local call = require("call")
local tokens = require("portal_tokens")

return call.query(function(input)
  local expiries = tokens.keys(input.customer)
  for _, token in ipairs(input.token and { input.token } or redis.call("ZRANGE", expiries, 0, -1)) do
    if not input.sessions or input.sessions[token:match(" (.*)")] then
      redis.call("ZADD", expiries, "XX", "LT", call.now + input.after, token)
    end
  end
  tokens.remove_expired(input.customer)
  return true
end)
