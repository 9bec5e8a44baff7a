#!lua flags=no-writes
-- Result  {jwt, webhook}

local call = require("call")
local keys = require("keys")

return call.query(keys.read)
