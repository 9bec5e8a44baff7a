-- Recording how an attempt ended, and publishing its callbacks. An attempt is
-- {id, lease, verdict, contact, took, wait, response, failure, callback, failure_callback}.

local counts = require("counts")
local destinations = require("destinations")
local failing = require("failing")
local lifecycle = require("lifecycle")
local messages = require("messages")

local attempts = {}

local function note_request(attempt, message)
  counts.observe("duration", attempt.took)
  if attempt.failure then
    failing.note_failure(message, attempt.failure)
  else
    failing.note_success(message)
  end
end

local function apply(attempt, message)
  if attempt.verdict == "handed-back" then
    return lifecycle.try_again(message)
  end

  message.lost_leases = 0
  if attempt.took then
    note_request(attempt, message)
  end
  if attempt.verdict == "succeeded" then
    return lifecycle.deliver(message, attempt.response)
  elseif destinations.excuses(message.route, attempt) then
    attempt.failure_callback = nil
    return lifecycle.postpone(message, attempt.response, attempt.wait or 0)
  end

  local dead_letter = lifecycle.fail(message, attempt.response, attempt.verdict == "give-up", attempt.wait or 0)
  if attempt.failure_callback then
    messages.add_to_route(attempt.failure_callback, "dead_letter", dead_letter)
  end
end

local function callbacks_of(attempt)
  if attempt.callback then
    return { attempt.callback, attempt.failure_callback }
  end
  return attempt.failure_callback and { attempt.failure_callback }
end

-- Returns a rejection, or "" if the attempt was recorded.
function attempts.record(attempt, message)
  local callbacks = callbacks_of(attempt)
  local rejection = callbacks and require("accept").rejection(callbacks)
  if not rejection and lifecycle.end_attempt(message, attempt) then
    apply(attempt, message)
    if callbacks then
      require("accept").all(callbacks_of(attempt) or {})
    end
  end
  return rejection or ""
end

return attempts
