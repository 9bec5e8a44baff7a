-- Locks: set if absent, with an expiry, and a token that only the holder knows.

local call = require("call")

local locks = {}

local function key(name)
  return call.key("lock:" .. name)
end

-- Returns the holder's token, or false if the lock is free.
function locks.holder(name)
  return redis.call("GET", key(name))
end

function locks.acquire(name, token, lifetime_ms)
  return call.write("SET", key(name), token, "NX", "PX", lifetime_ms) ~= false
end

-- Gives the holder lifetime_ms from now. Zero releases the lock.
function locks.extend(name, token, lifetime_ms)
  return locks.holder(name) == token and call.write("PEXPIRE", key(name), lifetime_ms) == 1
end

return locks
