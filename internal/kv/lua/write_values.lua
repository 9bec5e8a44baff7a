#!lua flags=allow-oom
-- Runs operations as one step. See lib/key_values.lua. Deleting must work when
-- Redis is full; Go refuses what would grow it well before that.

local call = require("call")
local key_values = require("key_values")

return call.once(key_values.run)
