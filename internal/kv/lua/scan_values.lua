#!lua flags=allow-oom
-- One page of an app's durable keys. It drops expired ones from the index, and
-- originals that a killed export has left, which count as expired.
--
-- Input   {cursor, pattern, count}
-- Result  {cursor, names, expired}

local bulk = require("bulk")
local call = require("call")
local key_values = require("key_values")
local originals = require("originals")
local value_sizes = require("value_sizes")

return call.query(function(input)
  local cursor, live, expired = key_values.scan(input.cursor, input.pattern, input.count)
  bulk.write("SREM", key_values.index_key, expired)
  for _, name in ipairs(expired) do
    value_sizes.update(name)
  end
  return { cursor = cursor, names = live, expired = #expired + originals.discard_abandoned(input.count) }
end)
