-- Rate limits, on Redis's clock. The caller keeps the state wherever suits it.
--
-- A fixed window is {start, used}. It opens with the first use after the one
-- before has ended.

local call = require("call")

local limiter = {}

local function is_open(window, period)
  return window and call.now < window.start + period
end

-- Returns the uses that are left, and when the whole limit is back.
function limiter.remaining(window, limit, period)
  if is_open(window, period) then
    return math.max(limit - window.used, 0), window.start + period
  end
  return limit, call.now + period
end

-- Returns the window with cost more uses in it.
function limiter.spend(window, period, cost)
  if not is_open(window, period) then
    window = { start = call.now, used = 0 }
  end
  window.used = window.used + cost
  return window
end

return limiter
