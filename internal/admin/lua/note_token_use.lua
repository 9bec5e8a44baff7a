#!lua flags=allow-oom
-- Notes that tokens have just been used.
--
-- Input   {[field] = whether the token is from the environment}
-- Result  true

local call = require("call")

return call.query(function(tokens)
  for field, from_environment in pairs(tokens) do
    if from_environment or redis.call("HEXISTS", call.key("registry"), field) == 1 then
      redis.call("HSET", call.key("last-used"), field, call.now)
    end
  end
  return true
end)
