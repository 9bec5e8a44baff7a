-- How much a key holds. Members are sampled, so that measuring is quick at any size.

local SAMPLES = 5
local COUNTERS = { hash = "HLEN", list = "LLEN", set = "SCARD", zset = "ZCARD" }
local MEMBER_OVERHEAD_BYTES = { hash = 50, list = 10, set = 50, zset = 100 }

local measure = { sampled_bytes = 0 } -- which measuring has read so far

local samplers = {}

function samplers.hash(key)
  return redis.call("HRANDFIELD", key, SAMPLES)
end

function samplers.list(key, count)
  local elements, samples = {}, math.min(SAMPLES, count)
  for i = 1, samples do
    elements[i] = redis.call("LINDEX", key, math.floor((i - 0.5) * count / samples))
  end
  return elements
end

function samplers.set(key)
  return redis.call("SRANDMEMBER", key, SAMPLES)
end

function samplers.zset(key)
  return redis.call("ZRANDMEMBER", key, SAMPLES)
end

-- Returns how many members a key has, the mean bytes of one, and Redis's own
-- bytes for each. A string is one member, and a key that is missing has none.
function measure.members(key)
  local kind = redis.call("TYPE", key).ok
  if kind == "string" then
    return 1, redis.call("STRLEN", key), 0
  elseif not COUNTERS[kind] then
    return 0, 0, 0
  end
  local count, bytes = redis.call(COUNTERS[kind], key), 0
  local sample = samplers[kind](key, count)
  for _, member in ipairs(sample) do
    bytes = bytes + #member + (kind == "hash" and redis.call("HSTRLEN", key, member) or 0)
  end
  measure.sampled_bytes = measure.sampled_bytes + measure.reply(sample)
  return count, bytes / #sample, MEMBER_OVERHEAD_BYTES[kind]
end

-- Returns about what a key's value takes in memory, or nil if it is missing.
function measure.stored(key)
  local count, bytes, overhead = measure.members(key)
  return count > 0 and math.floor(count * (bytes + overhead)) or nil
end

-- Returns the bytes of the strings in a reply.
function measure.reply(reply)
  if type(reply) ~= "table" then
    return type(reply) == "string" and #reply or 0
  end
  local bytes = 0
  for _, element in ipairs(reply) do
    bytes = bytes + measure.reply(element) + 1
  end
  return bytes
end

return measure
