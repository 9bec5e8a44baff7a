#!lua flags=allow-oom
-- Gives an app its format version and keys, unless it has them.
--
-- Input   {keys = {jwt, webhook, redaction}, replicas}. replicas is true to remember
--         that the app's primary has had replicas, false to forget it, or absent.
-- Result  {format, had_replicas}

local call = require("call")
local keys = require("keys")

local input = cmsgpack.unpack(ARGV[1])
keys.write_all("HSETNX", input.keys)
redis.call("HSETNX", call.meta, "format", call.FORMAT)
if input.replicas then
  redis.call("HSETNX", call.meta, "had_replicas", 1)
elseif input.replicas == false then
  redis.call("HDEL", call.meta, "had_replicas")
end
local found = redis.call("HMGET", call.meta, "format", "had_replicas")
return cmsgpack.pack({ format = tonumber(found[1]), had_replicas = found[2] ~= false })
