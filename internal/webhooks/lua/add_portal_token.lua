#!lua
-- Adds a portal token, in place of the customer's oldest if it has the most it may.
--
-- Input   {customer, token, lifetime, most}
-- Result  true

local call = require("call")
local tokens = require("portal_tokens")

local function last_score(key)
  return tonumber(redis.call("ZRANGE", key, -1, -1, "WITHSCORES")[2]) or 0
end

return call.query(function(input)
  local expiries, order = tokens.keys(input.customer)
  tokens.remove_expired(input.customer)
  redis.call("ZADD", expiries, "NX", call.now + input.lifetime, input.token)
  redis.call("ZADD", order, "NX", last_score(order) + 1, input.token)
  tokens.remove(input.customer, redis.call("ZRANGE", order, 0, -input.most - 1))

  local ends = last_score(expiries)
  redis.call("PEXPIREAT", expiries, ends)
  redis.call("PEXPIREAT", order, ends)
  return true
end)
