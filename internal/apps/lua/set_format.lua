#!lua flags=allow-oom
-- Changes a keyspace's format, if it has the one expected.
--
-- Input   {from, to}
-- Result  whether it had

local call = require("call")

local input = cmsgpack.unpack(ARGV[1])
local matches = tonumber(redis.pcall("HGET", call.meta, "format")) == input.from -- a damaged app has none
if matches then
  redis.call("HSET", call.meta, "format", input.to)
end
return cmsgpack.pack(matches)
