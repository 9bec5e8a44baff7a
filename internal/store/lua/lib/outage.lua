-- Backing off from a host that refuses every connection. Its messages wait, and
-- spend no retries, while one at a time goes ahead as a probe. So that none is
-- kept for ever, all who have waited are let through every few minutes.
--
-- These are fields of the origin's lane:
--   refusals    attempts in a row that made no connection
--   down_since  when there had been enough of them
--   probe_at    when the next probe may start
--   held_since  when all who waited were last let through
--   let_through how many of them have yet to start

local call = require("call")

local REFUSALS = 20
local MIN_PROBE_MS, MAX_PROBE_MS = 1000, 10000
local MAX_HOLD_MS = 5 * 60 * 1000

local outage = {}

-- Returns how many may start now and, if time alone will change a 0, when.
function outage.room(origin)
  if not origin.down_since then
    return math.huge
  elseif origin.let_through > 0 then
    return origin.let_through
  end
  return origin.probe_at <= call.now and 1 or 0, origin.probe_at
end

local function plan_probe(origin)
  local pause = math.floor((call.now - origin.down_since) / 4)
  origin.probe_at = call.now + math.max(MIN_PROBE_MS, math.min(pause, MAX_PROBE_MS))
end

-- Probes go by the clock, not by each other: an open request may take hours.
function outage.note_start(origin)
  if origin.down_since then
    plan_probe(origin)
    origin.let_through = math.max(origin.let_through - 1, 0)
  end
end

function outage.note_connected(origin)
  origin.refusals, origin.down_since, origin.probe_at, origin.held_since, origin.let_through = nil, nil, nil, nil, nil
end

function outage.note_refused(origin)
  origin.refusals = (origin.refusals or 0) + 1
  if origin.refusals < REFUSALS then
    return
  end
  if not origin.down_since then
    origin.down_since, origin.held_since, origin.let_through = call.now, call.now, 0
    plan_probe(origin)
  elseif call.now - origin.held_since >= MAX_HOLD_MS then
    origin.held_since, origin.let_through = call.now, origin.waiting
  end
end

return outage
