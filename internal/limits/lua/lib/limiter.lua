-- Rate limits. Nothing here touches a key: the caller keeps each state wherever
-- suits it. Flow control, the API's own limit, /v1/limit and @upstash/ratelimit
-- all count with these functions.

local call = require("call")

local limiter = {}

-- A fixed window is {start, used}. It opens with the first use after the one
-- before has ended.

function limiter.is_open(window, period)
  return window and call.now < window.start + period
end

-- Returns the uses that are left, and when the whole limit is back.
function limiter.remaining(window, limit, period)
  if limiter.is_open(window, period) then
    return math.max(limit - window.used, 0), window.start + period
  end
  return limit, call.now + period
end

-- Returns the window with cost more uses in it.
function limiter.spend(window, period, cost)
  if not limiter.is_open(window, period) then
    window = { start = call.now, used = 0 }
  end
  window.used = window.used + cost
  return window
end

-- A sliding window counts its period's uses, and those of the period before by
-- how much of it the window still covers.
function limiter.sliding_used(current, previous, now, period)
  return current + math.floor(previous * (1 - now % period / period))
end

-- A bucket gains refill tokens with each whole period, up to limit. Returns its
-- tokens now, and when it last gained any.
function limiter.refilled(tokens, refilled_at, now, rule)
  local periods = math.max(math.floor((now - refilled_at) / rule.period), 0)
  return math.min(tokens + periods * rule.refill, rule.limit), refilled_at + periods * rule.period
end

-- Each algorithm returns the uses that are left, when there will next be more,
-- and a function that spends some and returns the new state and its expiry.
local algorithms = {}

algorithms["fixed-window"] = function(window, rule)
  local left, reset = limiter.remaining(window, rule.limit, rule.period)
  return left, reset, function(cost)
    return limiter.spend(window, rule.period, cost), reset
  end
end

algorithms["sliding-window"] = function(state, rule)
  local start, current, previous = call.now - call.now % rule.period, 0, 0
  if state and state.start == start then
    current, previous = state.current, state.previous
  elseif state and state.start == start - rule.period then
    previous = state.current
  end
  local left = math.max(rule.limit - limiter.sliding_used(current, previous, call.now, rule.period), 0)
  return left, start + rule.period, function(cost)
    return { start = start, current = current + cost, previous = previous }, start + 2 * rule.period
  end
end

algorithms["token-bucket"] = function(bucket, rule)
  local tokens, refilled_at = rule.limit, call.now
  if bucket then
    tokens, refilled_at = limiter.refilled(bucket.tokens, bucket.refilled_at, call.now, rule)
  end
  return tokens, refilled_at + rule.period, function(cost)
    local periods_until_full = math.ceil((rule.limit - tokens + cost) / rule.refill)
    local full_at = math.min(refilled_at + periods_until_full * rule.period, call.now + limiter.MAX_LIFETIME_MS)
    return { tokens = tokens - cost, refilled_at = refilled_at }, full_at
  end
end

limiter.MAX_LIFETIME_MS = 10 * 365 * 86400000

-- Spends cost if it fits. rule is {algorithm, limit, period, refill}. Returns
-- {allowed, remaining, reset} and, if the state has changed, it and its expiry.
function limiter.take(state, rule, cost)
  local left, reset, spend = algorithms[rule.algorithm](state, rule)
  if cost == 0 or cost > left then
    return { allowed = cost == 0 and left > 0, remaining = left, reset = reset }
  end
  return { allowed = true, remaining = left - cost, reset = reset }, spend(cost)
end

return limiter
