#!lua flags=allow-oom
-- Counts uses against a named fixed window, if they fit.
--
-- Input   {name, limit, period, cost}
-- Result  {allowed, reset}; reset is the milliseconds until the window ends

local call = require("call")
local limiter = require("limiter")

return call.once(function(input)
  local key = call.key("rate:" .. input.name)
  local packed = redis.call("GET", key)
  local window = packed and cmsgpack.unpack(packed)

  local remaining, reset = limiter.remaining(window, input.limit, input.period)
  local allowed = input.cost <= remaining
  if allowed then
    call.write("SET", key, cmsgpack.pack(limiter.spend(window, input.period, input.cost)), "PXAT", reset)
  end
  return { allowed = allowed, reset = reset - call.now }
end)
