#!lua flags=allow-oom
-- One page of an app's durable keys. It drops expired ones from the index.
--
-- Input   {cursor, pattern, count}
-- Result  {cursor, names, expired}

local bulk = require("bulk")
local call = require("call")
local key_values = require("key_values")

return call.query(function(input)
  local cursor, live, expired = key_values.scan(input.cursor, input.pattern, input.count)
  bulk.write("SREM", key_values.index_key, expired)
  return { cursor = cursor, names = live, expired = #expired }
end)
