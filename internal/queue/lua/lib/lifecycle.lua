-- The changes of phase that follow acceptance:
--
--   waiting -> in-flight -> delivered | dead | waiting
--   waiting -> cancelled
--   in-flight -> cancelling -> cancelled

local admission = require("admission")
local call = require("call")
local counts = require("counts")
local due_times = require("due_times")
local history = require("history")
local leases = require("leases")
local messages = require("messages")
local notify = require("notify")
local usage = require("usage")

local SETTLED_MS = 20 * 24 * 3600 * 1000 -- outlasts a failed delivery to a customer

local lifecycle = {}

local function enter(message, phase)
  message.phase = phase
  messages.save(message)
end

local function conclude(message, phase, state, response)
  enter(message, phase)
  history.log(message, state, response)
  counts.add(phase == "dead" and lifecycle.dead_count(message) or phase, 1)
  usage.add("pending", -message.bytes)
  admission.leave(message)
  if phase ~= "dead" then
    history.retire(message)
  end
end

-- Returns the count that a message adds to when it is given up.
function lifecycle.dead_count(message)
  return message.route.webhook and "webhooks_failed" or "dead"
end

function lifecycle.start_attempt(message, lease, expiry)
  if message.fetcher then
    message.fetcher.note_held(message, message.due)
  else
    counts.observe("lateness", call.now - message.due)
  end
  leases.grant(message, lease, expiry)
  enter(message, "in-flight")
  history.log(message, "ACTIVE")
end

-- Takes back what an attempt held. Returns false if that was the end of the
-- message, because it had been cancelled meanwhile.
function lifecycle.end_attempt(message, attempt)
  if message.fetcher then
    message.fetcher.note_held(message, false)
  end
  if attempt and attempt.failure then
    message.failure = attempt.failure
  end
  leases.revoke(message)
  admission.end_attempt(message, attempt)
  if message.phase == "cancelling" then
    conclude(message, "cancelled", "CANCELED")
    return false
  end
  return true
end

local function settled_key(first_id)
  return call.key("webhook-settled:" .. first_id)
end

-- Ends the retries of a webhook that a manual attempt has delivered. If they have run out
-- meanwhile, their dead letter may be in the database, so a note makes it void instead.
local function settle(manual)
  local first_id = manual.id:match("^[^.]*%.[^.]*")
  local first = messages.get(first_id)
  if not (first and lifecycle.cancel(first)) then
    call.write("SET", settled_key(first_id), 1, "PX", SETTLED_MS)
  end
end

function lifecycle.is_settled(first_id)
  return redis.call("EXISTS", settled_key(first_id)) == 1
end

function lifecycle.deliver(message, response)
  conclude(message, "delivered", "DELIVERED", response)
  if message.route.settles then
    settle(message)
  end
end

-- Returns the id of the dead letter. A webhook's repeat leaves none.
function lifecycle.give_up(message, response, wanted_id)
  -- An imported delivery has no earlier step, and with a database only the history keeps a response's body.
  conclude(message, "dead", "FAILED", wanted_id and message.route.webhook and response or nil)
  if message.route.is_repeat then
    history.retire(message)
    return nil
  end
  local dead_letters = require("dead_letters")
  local list = message.route.webhook and dead_letters.of_webhooks() or dead_letters
  message.dead_letter = list.add(message, response, wanted_id)
  return message.dead_letter
end

function lifecycle.try_again(message, due)
  message.due = due or call.now
  enter(message, "waiting")
  history.log(message, "RETRY", nil, message.due)
  due_times.place(message)
end

-- Logs a failed attempt and spends a retry. Returns its dead letter's id, if that
-- was the last.
function lifecycle.fail(message, response, is_last, wait_ms)
  history.log(message, "ERROR", response)
  if is_last or (message.fetcher and not message.fetcher.has_retries(message)) then
    require("incidents").note_dead_letter(message)
    return lifecycle.give_up(message, response)
  end
  message.retried = message.retried + 1
  counts.add("retried", 1)
  lifecycle.try_again(message, due_times.after(wait_ms))
  return nil
end

-- Logs a failed attempt that spends no retry.
function lifecycle.postpone(message, response, wait_ms)
  history.log(message, "ERROR", response)
  lifecycle.try_again(message, due_times.after(wait_ms))
end

-- Takes a fetched message back from a client that has let its time run out.
function lifecycle.lapse(message)
  lifecycle.end_attempt(message)
  lifecycle.fail(message, cmsgpack.pack({ f = "its visibility timeout ran out" }), false, 0) -- a message.Response
end

-- Returns whether this call is the one that cancelled the message.
function lifecycle.cancel(message)
  if message.phase == "waiting" then
    history.log(message, "CANCEL_REQUESTED")
    require("timers").clear(message)
    admission.withdraw(message)
    conclude(message, "cancelled", "CANCELED")
  elseif message.phase == "in-flight" then
    history.log(message, "CANCEL_REQUESTED")
    enter(message, "cancelling")
    if message.fetcher then
      lifecycle.end_attempt(message) -- there is no request to wait for
    else
      notify("cancel")
    end
  else
    return false
  end
  return true
end

return lifecycle
