-- Locks: a key that is set if absent, with an expiry, to a token that only the
-- holder knows. Exports, the stampede guard, /v1/lock and @upstash/lock use them.

local call = require("call")

local locks = {}

function locks.key(name)
  return call.key("lock:" .. name)
end

-- Returns the holder's token, or false if the lock is free.
function locks.holder(key)
  return redis.call("GET", key)
end

function locks.acquire(key, token, lifetime_ms)
  return not locks.holder(key) and call.write("SET", key, token, "PX", lifetime_ms) ~= false
end

-- Gives the holder lifetime_ms from now. Zero releases the lock.
function locks.extend(key, token, lifetime_ms)
  return locks.holder(key) == token and call.write("PEXPIRE", key, lifetime_ms) == 1
end

-- Returns a number above every earlier one. It follows the clock, so that this
-- holds even for a store that was restored or started afresh.
function locks.next_fence()
  local fence = math.max((tonumber(redis.call("HGET", call.meta, "last_fence")) or 0) + 1, call.now * 1000)
  call.write("HSET", call.meta, "last_fence", string.format("%.0f", fence))
  return fence
end

return locks
