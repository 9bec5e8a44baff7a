-- Backing off from a host that refuses every connection, or from a path that
-- answers every request with "come back later". Its messages wait, and spend no
-- retries, while one at a time goes ahead as a probe. So that none is kept for
-- ever, all who have waited are let through every few minutes.
--
-- These are fields of the origin's or the path's lane:
--   refusals    attempts in a row that were refused
--   down_since  when there had been enough of them
--   probe_at    when the next probe may start
--   held_since  when all who waited were last let through
--   let_through how many of them have yet to start

local call = require("call")

local REFUSALS = 20
local MIN_PROBE_MS, MAX_PROBE_MS = 1000, 10000
local MAX_ASKED_PROBE_MS = 60 * 1000 -- the refusal may be for only some of a path's messages
local MAX_HOLD_MS = 5 * 60 * 1000

local outage = {}

-- Returns how many may start now in a lane that is down and, if time alone will change a 0, when.
function outage.free_slots(lane)
  if lane.let_through > 0 then
    return lane.let_through
  end
  return lane.probe_at <= call.now and 1 or 0, lane.probe_at
end

-- Returns whether the lane is held, and has not yet let its waiters through.
function outage.is_new(lane)
  return lane.down_since ~= nil and lane.held_since == lane.down_since
end

local function plan_probe(lane)
  local pause = math.floor((call.now - lane.down_since) / 4)
  lane.probe_at = call.now + math.max(MIN_PROBE_MS, math.min(pause, MAX_PROBE_MS))
end

-- Probes go by the clock, not by each other: an open request may take hours.
function outage.note_start(lane)
  if lane.down_since then
    plan_probe(lane)
    lane.let_through = math.max(lane.let_through - 1, 0)
  end
end

function outage.note_recovered(lane)
  lane.refusals, lane.down_since, lane.probe_at, lane.held_since, lane.let_through = nil, nil, nil, nil, nil
end

-- asked_ms is how long the destination asked to be left alone, if it did.
function outage.note_refused(lane, asked_ms)
  lane.refusals = (lane.refusals or 0) + 1
  if lane.refusals < REFUSALS then
    return
  end
  if not lane.down_since then
    lane.down_since, lane.held_since, lane.let_through = call.now, call.now, 0
    plan_probe(lane)
  elseif call.now - lane.held_since >= MAX_HOLD_MS then
    lane.held_since, lane.let_through = call.now, lane.waiting
  end
  if asked_ms then
    lane.probe_at = math.max(lane.probe_at, call.now + math.min(asked_ms, MAX_ASKED_PROBE_MS))
  end
end

return outage
