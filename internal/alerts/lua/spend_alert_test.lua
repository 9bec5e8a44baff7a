#!lua flags=allow-oom
-- Counts a test notice against the limit for a minute.
--
-- Input   the limit
-- Result  a rejection, or nil

local call = require("call")

local TESTS = call.key("alert-tests")

return call.once(function(limit)
  local sent = tonumber(redis.call("GET", TESTS)) or 0
  if sent >= limit then
    return "too-many-tests"
  end
  call.write("SET", TESTS, sent + 1, "PX", math.max(sent == 0 and 60000 or redis.call("PTTL", TESTS), 1))
  return nil
end)
