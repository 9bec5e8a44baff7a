#!lua flags=allow-oom
-- Gives a node some of this second's messages, under the app's quota. A second begins
-- with the first message after the one before has ended.
--
-- Input   {limit, needed, wanted}
-- Result  {granted, left, wait}. granted is none, or from needed to wanted; wait is the
--         milliseconds until the second ends.

local call = require("call")

local KEY, SECOND_MS = call.key("message-quota"), 1000

return call.once(function(input)
  local wait = redis.call("PTTL", KEY)
  local used = wait > 0 and tonumber(redis.call("GET", KEY)) or 0
  wait = wait > 0 and wait or SECOND_MS

  local left = math.max(input.limit - used, 0)
  local granted = input.needed <= left and math.min(input.wanted, left) or 0
  if granted > 0 then
    call.write("SET", KEY, used + granted, "PX", wait)
  end
  return { granted = granted, left = left - granted, wait = wait }
end)
