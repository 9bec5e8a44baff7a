#!lua flags=allow-oom
-- Gives an app its format version and signing keys, unless it has them.
--
-- Input   {current, next}
-- Result  the format of the app's data

local call = require("call")

local keys = cmsgpack.unpack(ARGV[1])
redis.call("HSETNX", call.meta, "current_key", keys.current)
redis.call("HSETNX", call.meta, "next_key", keys.next)
redis.call("HSETNX", call.meta, "format", call.FORMAT)
return cmsgpack.pack(tonumber(redis.call("HGET", call.meta, "format")))
