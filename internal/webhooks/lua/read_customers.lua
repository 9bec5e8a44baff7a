#!lua flags=no-writes
-- Reads customers, each with all, one or none of its endpoints. It stops early once
-- it has read max_bytes.
--
-- Input   {reads: [{id or uid, all, endpoint}], max_bytes}
-- Result  for each read, [customer, endpoint, health, endpoint, health...], or [] if not found

local call = require("call")
local customers = require("customers")

return call.query(function(input)
  local results, bytes = {}, 0
  for i, read in ipairs(input.reads) do
    local id = read.id or redis.call("HGET", customers.UIDS, read.uid or "")
    local row = id and redis.call("HGET", customers.ROWS, id)
    local found = {}
    if row then
      found[1], bytes = row, bytes + #row
      local _, _, endpoints = cmsgpack.unpack_limit(row, 2)
      for _, endpoint in ipairs(endpoints) do
        local packed = (read.all or read.endpoint == endpoint) and redis.call("HGET", customers.ENDPOINTS, endpoint)
        if packed then
          found[#found + 1] = packed
          found[#found + 1] = redis.call("HGET", customers.HEALTH, endpoint) or "\128"
          bytes = bytes + #packed
        end
      end
    end
    results[i] = found
    if bytes >= input.max_bytes then
      break
    end
  end
  return results
end)
