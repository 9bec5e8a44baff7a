-- What durable keys add to the app's usage. A key's size is kept, since it cannot be
-- measured once the key has expired.
--
-- kv-sizes  a hash of estimated bytes by name

local call = require("call")

local SIZES = call.key("kv-sizes")
local KEY_OVERHEAD_BYTES, MEMBER_OVERHEAD_BYTES, SAMPLES = constants.KEY_OVERHEAD_BYTES, 50, 5

local value_sizes = {}

local function by_sample(count, members, value_bytes)
  local bytes = 0
  for _, member in ipairs(members) do
    bytes = bytes + MEMBER_OVERHEAD_BYTES + #member + value_bytes(member)
  end
  return math.floor(bytes / #members * count)
end

local measures = {}

function measures.string(key)
  return redis.call("STRLEN", key)
end

function measures.hash(key)
  return by_sample(redis.call("HLEN", key), redis.call("HRANDFIELD", key, SAMPLES), function(field)
    return redis.call("HSTRLEN", key, field)
  end)
end

function measures.zset(key)
  return by_sample(redis.call("ZCARD", key), redis.call("ZRANGE", key, -SAMPLES, -1), function()
    return MEMBER_OVERHEAD_BYTES
  end)
end

-- Counts the key with a name as it is now, which may be gone.
function value_sizes.update(name)
  local key = call.key("kv:" .. name)
  local measure = measures[redis.call("TYPE", key).ok]
  local size = measure and KEY_OVERHEAD_BYTES + 3 * #name + measure(key) or 0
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
