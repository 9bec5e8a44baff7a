-- A customer's portal tokens. Each is named "<its hash> <its session's digest>", so
-- a copy of the store opens no portal. Both keys expire with the last token.
--
--   portal-tokens:<customer>  sorted set: each token, by when it expires
--   portal-order:<customer>   sorted set: the same, in the order in which they were made

local call = require("call")

local tokens = {}

function tokens.keys(customer)
  return call.key("portal-tokens:" .. customer), call.key("portal-order:" .. customer)
end

function tokens.is_live(customer, token)
  return (tonumber(redis.call("ZSCORE", (tokens.keys(customer)), token)) or 0) > call.now
end

function tokens.remove(customer, names)
  local expiries, order = tokens.keys(customer)
  if #names > 0 then
    redis.call("ZREM", expiries, unpack(names))
    redis.call("ZREM", order, unpack(names))
  end
end

function tokens.remove_expired(customer)
  tokens.remove(customer, redis.call("ZRANGE", (tokens.keys(customer)), "-inf", call.now, "BYSCORE"))
end

return tokens
