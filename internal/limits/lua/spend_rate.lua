#!lua flags=allow-oom
-- Counts uses against named limits, if they fit.
--
-- Input   [{name, algorithm, limit, period, refill, cost}]
-- Result  [{allowed, remaining, reset, wait}]; wait is the milliseconds until reset

local call = require("call")
local limiter = require("limiter")

local function spend(rule)
  local key = call.key("rate:" .. rule.algorithm .. ":" .. rule.name)
  local packed = redis.call("GET", key)
  local answer, state, expires = limiter.take(packed and cmsgpack.unpack(packed), rule, rule.cost)
  if state then
    call.write("SET", key, cmsgpack.pack(state), "PXAT", expires)
  end
  answer.wait = answer.reset - call.now
  return answer
end

return call.once(function(rules)
  local answers = {}
  for i, rule in ipairs(rules) do
    answers[i] = spend(rule)
  end
  return answers
end)
