#!lua flags=no-writes
-- Runs operations that only read. See lib/key_values.lua.

local call = require("call")
local key_values = require("key_values")

return call.query(key_values.run)
