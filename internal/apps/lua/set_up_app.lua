#!lua flags=allow-oom
-- Gives an app its format version and keys, unless it has them.
--
-- Input   {jwt, webhook, redaction}
-- Result  the format of the app's data

local call = require("call")
local keys = require("keys")

keys.write_all("HSETNX", cmsgpack.unpack(ARGV[1]))
redis.call("HSETNX", call.meta, "format", call.FORMAT)
return cmsgpack.pack(tonumber(redis.call("HGET", call.meta, "format")))
