#!lua flags=allow-oom
-- Empties a reply that call.lua has kept, unless a later one has taken its place. Its
-- number then lies between two calls', so a repeat is refused and the next call runs.
--
-- Input   {key, number}

local call = require("call")

return call.query(function(input)
  local kept = redis.call("GET", input.key)
  if kept and select(2, cmsgpack.unpack_one(kept)) == input.number then
    redis.call("SET", input.key, cmsgpack.pack(input.number + 0.5, ""), "KEEPTTL")
  end
  return true
end)
