#!lua flags=allow-oom
-- Proves that a key can be set, read and deleted, also when Redis is full.
--
-- Result  true

local call = require("call")

local key = call.key("probe")
redis.call("SET", key, "ok")
return cmsgpack.pack(redis.call("GETDEL", key) == "ok")
