-- What duepost runs in place of the scripts of @upstash/ratelimit and
-- @upstash/lock. Those libraries name their keys by the client's clock and read
-- certain replies; the counting and locking are duepost's own.
--
-- Each takes its keys, and its arguments by name. A limiter's last key, if there
-- is one more than it needs, may hold a limit that overrides the given one.
--
-- Earlier releases are told apart by these arguments:
--   overdraws       a bucket refuses only when it has exactly no tokens; any other cost is charged
--   checks_refunds  a cost of 0 or less is refused like any other when nothing is left
--   time_field      a bucket's name for when it was last refilled

local call = require("call")
local limiter = require("limiter")
local locks = require("locks")

local DENY_LIST_UPDATE_SECONDS = 30

local upstash = {}

local function number_at(key)
  return key and tonumber(redis.call("GET", key))
end

local function add(key, cost, lifetime_ms)
  local total = call.write("INCRBY", key, cost)
  call.write("PEXPIRE", key, lifetime_ms, "NX")
  return total
end

local function may_refuse(args)
  return args.cost > 0 or args.checks_refunds
end

local function time_field(args)
  return args.time_field or "refilledAt"
end

function upstash.fixed_limit(keys, args)
  return { add(keys[1], args.cost, args.period), number_at(keys[2]) or args.limit }
end

function upstash.fixed_remaining(keys, args)
  local limit = number_at(keys[2]) or args.limit
  return { limit - (number_at(keys[1]) or 0), limit }
end

function upstash.counter_add(keys, args)
  return add(keys[1], args.cost, args.period)
end

function upstash.counter_used(keys)
  return number_at(keys[1]) or 0
end

function upstash.sliding_used(keys, args)
  return limiter.sliding_used(number_at(keys[1]) or 0, number_at(keys[2]) or 0, args.now, args.period)
end

function upstash.sliding_remaining(keys, args)
  local limit = number_at(keys[3]) or args.limit
  return { limit - upstash.sliding_used(keys, args), limit }
end

function upstash.sliding_limit(keys, args)
  local left, limit = unpack(upstash.sliding_remaining(keys, args))
  if may_refuse(args) and left <= 0 then
    return { -1, limit }
  end
  add(keys[1], args.cost, 2 * args.period + 1000)
  return { left - args.cost, limit }
end

function upstash.bucket_remaining(keys, args)
  local limit = number_at(keys[2]) or args.limit
  local bucket = redis.call("HMGET", keys[1], "tokens", time_field(args))
  return { tonumber(bucket[1]) or limit, tonumber(bucket[2]) or -1, limit }
end

function upstash.bucket_limit(keys, args)
  local tokens, refilled_at, limit = unpack(upstash.bucket_remaining(keys, args))
  args.limit = limit
  if refilled_at < 0 then
    refilled_at = args.now
  elseif args.now >= refilled_at + args.period then -- until then, a refund may hold it above its limit
    tokens, refilled_at = limiter.refilled(tokens, refilled_at, args.now, args)
  end
  if may_refuse(args) and (tokens == 0 or (tokens < args.cost and not args.overdraws)) then
    return { -1, refilled_at + args.period, limit }
  end

  tokens = tokens - args.cost
  local until_full = math.ceil((limit - tokens) / args.refill) * args.period
  call.write("HSET", keys[1], "tokens", tokens, time_field(args), refilled_at)
  call.write("PEXPIRE", keys[1], math.min(math.max(until_full, args.period), limiter.MAX_LIFETIME_MS))
  return { tokens, refilled_at + args.period, limit }
end

-- Returns whether each member is denied, and how long the IP list stays fresh.
-- The one caller that is told -2 fetches a new list; the status holds off the others.
function upstash.deny_list_check(keys, args)
  local denied = {}
  for i, member in ipairs(args.members) do
    denied[i] = redis.call("SISMEMBER", keys[1], member)
  end
  local fresh_for = redis.call("TTL", keys[2])
  if fresh_for == -2 then
    call.write("SET", keys[2], "pending", "EX", DENY_LIST_UPDATE_SECONDS)
  end
  return { denied, fresh_for }
end

function upstash.lock_release(keys, args)
  return locks.extend(keys[1], args.token, 0) and 1 or 0
end

function upstash.lock_extend(keys, args)
  local left = redis.call("PTTL", keys[1])
  return left > 0 and locks.extend(keys[1], args.token, left + math.ceil(args.seconds * 1000)) and 1 or 0
end

return upstash
