#!lua flags=allow-oom
-- Records how attempts ended. Only the holder of a message's lease is heard, so
-- a late worker cannot undo a newer attempt.
--
-- Input   [{id, lease, verdict, wait, response}]
-- Result  for each attempt, whether its lease was still held

local call = require("call")
local history = require("history")
local leases = require("leases")
local lifecycle = require("lifecycle")
local timers = require("timers")

local function apply(attempt, message)
  if attempt.verdict == "handed-back" then
    return lifecycle.try_again(message)
  end

  message.lost_leases = 0
  if attempt.verdict == "succeeded" then
    return lifecycle.deliver(message, attempt.response)
  end

  history.log(message, "ERROR", attempt.response)
  if attempt.verdict == "try-again" then
    message.retried = message.retried + 1
    lifecycle.try_again(message, timers.after(attempt.wait or 0))
  else
    lifecycle.give_up(message, attempt.response)
  end
end

return call.once(function(attempts)
  return leases.each_held(attempts, function(attempt, message)
    if lifecycle.end_attempt(message) then
      apply(attempt, message)
    end
    return true
  end)
end)
