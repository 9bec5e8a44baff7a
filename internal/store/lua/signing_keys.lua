#!lua flags=no-writes
-- Result  {current, next}

local call = require("call")

return call.query(function()
  local keys = redis.call("HMGET", call.meta, "current_key", "next_key")
  return { current = keys[1], next = keys[2] }
end)
