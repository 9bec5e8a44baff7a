#!lua flags=allow-oom
-- Adds one of a token's console sessions, in place of the oldest if it has the most it may.
-- It works when Redis is full, since the console is how an operator makes room.
--
-- Input   {token, session, lifetime, most}
-- Result  true

local call = require("call")

return call.query(function(input)
  local key = call.key("sessions:" .. input.token)
  redis.call("ZREMRANGEBYSCORE", key, "-inf", call.now)
  redis.call("ZREMRANGEBYRANK", key, 0, -input.most)
  redis.call("ZADD", key, call.now + input.lifetime, input.session)
  redis.call("PEXPIRE", key, input.lifetime)
  return true
end)
