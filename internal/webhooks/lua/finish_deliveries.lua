#!lua flags=allow-oom
-- The engine's finish.lua for deliveries to endpoints. With each attempt it records the
-- endpoint's health and counts. A claim follows; see the engine's lib/claiming.lua.
--
-- Items   [attempt], as the engine's lib/attempts.lua has it, and with
--           cancels   the endpoint is to get nothing, so no request was made
--           sent_at   the webhook's time
--           was       the status that an earlier message of this delivery is counted under
--           notices   drafts of operational webhooks
--           disables  {version, failing_since, is_gone}: the first two as they were read
-- Results for each attempt a rejection, or "" if it was recorded

local accept = require("accept")
local admission = require("admission")
local attempts = require("attempts")
local bulk = require("bulk")
local call = require("call")
local claiming = require("claiming")
local counts = require("counts")
local customers = require("customers")
local damage = require("damage")
local endpoint_counts = require("endpoint_counts")
local incidents = require("incidents")
local leases = require("leases")
local lifecycle = require("lifecycle")
local throttles = require("throttles")

local STATUSES = { delivered = "success", dead = "fail", cancelled = "canceled" }

local health_changes = bulk.hash(customers.HEALTH)
local healths, changed = {}, {}

-- Returns false for an endpoint that has been deleted.
local function health_of(endpoint)
  if healths[endpoint] == nil then
    local packed = redis.call("HGET", customers.HEALTH, endpoint)
    healths[endpoint] = packed and (damage.unpack(packed, {}) or {})
  end
  return healths[endpoint]
end

local function count(endpoint, time, name, change)
  if health_of(endpoint) then
    endpoint_counts.add(endpoint, time, name, change)
  end
end

local function is_stale(disables, route)
  local customer, health = customers.get(route.origin), health_of(route.path)
  return not customer or customer.version ~= disables.version
    or (health and not disables.is_gone and health.failing_since ~= disables.failing_since)
end

local function note_request(attempt, route, id)
  counts.add(attempt.failure and "webhook_attempts_failed" or "webhook_attempts_succeeded", 1)
  count(route.path, call.now, attempt.failure and "attempt_fail" or "attempt_success", 1)
  local health = health_of(route.path)
  if not health then
    return
  end
  changed[route.path] = health
  if attempt.failure then
    health.last_failure, health.failure = call.now, attempt.failure
    health.failing_since = health.failing_since or call.now
  else
    health.last_success, health.failing_since = call.now, nil
  end
  if attempt.disables then
    health.is_gone = attempt.disables.is_gone
    customers.disable(route.origin, route.path, health)
    throttles.lift_hold(route.path) -- or what waits there would end only one probe at a time
    counts.add("endpoints_disabled", 1)
    incidents.note({
      kind = "endpoint", subject = route.path, origin = route.origin, cause = attempt.failure, example = id,
    })
  end
end

-- A delivery counts once, however often it is sent again: only a success changes its status.
local function count_delivery(attempt, message)
  local endpoint, status, was = message.route.path, STATUSES[message.phase], attempt.was
  if not status or (was and (status ~= "success" or was == "success")) then
    return
  end
  count(endpoint, attempt.sent_at, status, 1)
  if was == "fail" then
    count(endpoint, attempt.sent_at, was, -1)
  end
end

local function finish(attempt, message)
  if message.phase == "cancelling" then
    return attempts.record(attempt, message)
  elseif attempt.disables and is_stale(attempt.disables, message.route) then
    return "changed"
  end
  local rejection = attempt.notices and accept.rejection(attempt.notices)
  if rejection then
    return rejection
  end

  if attempt.cancels then
    lifecycle.cancel(message)
    count(message.route.path, call.now, "attempt_canceled", 1)
  end
  local was_new = message.retried == 0
  attempts.record(attempt, message)
  if was_new then
    admission.count_retrying(message, 1)
  end
  if attempt.contact then
    note_request(attempt, message.route, message.id)
  end
  count_delivery(attempt, message)
  if attempt.notices then
    accept.all(attempt.notices)
  end
  return ""
end

return claiming.after(function(ended)
  local results = leases.each_held(ended, finish, "not-found")
  for endpoint, health in pairs(changed) do
    health_changes[endpoint] = cmsgpack.pack(health)
  end
  return results
end)
