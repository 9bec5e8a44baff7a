-- The rates of customers and endpoints, in deliveries a second. Each is kept in its lane,
-- so a change applies to what already waits, and a claim reads nothing more for it.

local destinations = require("destinations")
local lanes = require("lanes")
local outage = require("outage")

local SECOND_MS = 1000

local throttles = {}

-- A rate of nil or 0 is none.
local function set_rate(lane, rate)
  rate = rate ~= 0 and rate or nil
  if rate ~= lane.rate then
    lane.rate, lane.period, lane.window = rate, rate and SECOND_MS, rate and lane.window
    lanes.save(lane)
  end
end

function throttles.set_customer(id, rate)
  set_rate(destinations.get_origin(id), rate)
end

function throttles.set_endpoint(id, rate)
  set_rate(destinations.get_path(id), rate)
end

-- Forgets that an endpoint has been refusing requests, which says nothing of its new URL.
function throttles.lift_hold(endpoint_id)
  local lane = destinations.get_path(endpoint_id)
  if lane.refusals then
    outage.note_recovered(lane)
    lanes.save(lane)
  end
end

return throttles
