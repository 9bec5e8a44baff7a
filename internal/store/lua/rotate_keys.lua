#!lua flags=allow-oom
-- Makes the next signing key current.
--
-- Input   the new next key
-- Result  {current, next}

local call = require("call")

return call.once(function(new_key)
  local promoted = redis.call("HGET", call.meta, "next_key")
  call.write("HSET", call.meta, "current_key", promoted, "next_key", new_key)
  return { current = promoted, next = new_key }
end)
