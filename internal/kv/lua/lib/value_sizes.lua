-- What durable keys add to the app's usage. A key's size is kept, since it cannot be
-- measured once the key has expired.
--
-- kv-sizes  a hash of estimated bytes by name

local call = require("call")
local measure = require("measure")

local SIZES = call.key("kv-sizes")
local KEY_OVERHEAD_BYTES = constants.KEY_OVERHEAD_BYTES

local value_sizes = {}

-- Returns what all of the app's keys are counted as.
function value_sizes.total()
  return tonumber(redis.call("HGET", call.meta, "values_bytes")) or 0
end

-- Counts the key with a name as it is now, which may be gone.
function value_sizes.update(name)
  local stored = measure.stored(call.key("kv:" .. name))
  local size = stored and KEY_OVERHEAD_BYTES + 3 * #name + stored or 0
  local change = size - (tonumber(redis.call("HGET", SIZES, name)) or 0)
  if change == 0 then
    return
  elseif size > 0 then
    redis.call("HSET", SIZES, name, size)
  else
    redis.call("HDEL", SIZES, name)
  end
  call.count(call.meta, "values_bytes", change)
end

return value_sizes
