-- The lanes of a destination's origin and path, which keep one that hangs from
-- delaying any other.
--
-- Within an origin, a path never takes more slots than it leaves.
--
-- On a worker that is half full, slots go by evidence: a lane spends credit to
-- start a request and earns double when one is answered, so one that hangs stops
-- growing. The last eighth is only for origins whose last request was answered,
-- and that have few open.
--
-- These lanes add the fields credit, answered (an origin's) and origin (a path's).

local call = require("call")
local lanes = require("lanes")
local outage = require("outage")

local ORIGIN_LIMIT, PATH_LIMIT = 1024, 512
local CROWDED, NEARLY_FULL = 1 / 2, 7 / 8
local FIRST_CREDIT = { origin = 16, path = 4 }
local MAX_CREDIT = 64
local BYTES_PER_CREDIT = 65536 -- a slot's even share of a worker's bytes
local FEW = 4
local LOOK_AGAIN_MS = 1000 -- in case this worker, or another, has more capacity by then

local destinations = {}
local load = 0

-- Says how full the claiming worker is, from 0 to 1.
function destinations.set_load(fraction)
  load = fraction
end

local function credit(lane)
  return lane.credit or FIRST_CREDIT[lane.kind]
end

local function add_credit(lane, change)
  lane.credit = math.max(0, math.min(credit(lane) + change, MAX_CREDIT))
end

local function cost(route)
  return math.ceil(route.size / BYTES_PER_CREDIT)
end

-- Narrows a lane's free slots to what a crowded worker can spare.
local function ration(lane, free)
  if free <= 0 then
    return 0
  elseif load < CROWDED then
    return free
  end
  local spare = math.max(credit(lane), lane.open == 0 and 1 or 0)
  if load >= NEARLY_FULL and lane.kind == "origin" then
    spare = lane.answered and math.max(math.min(spare, FEW - lane.open), 0) or 0
  end
  return math.min(free, spare), call.now + LOOK_AGAIN_MS
end

local get_origin = lanes.kind("origin", {
  free_slots = function(origin)
    local free, reopens = outage.free_slots(origin)
    if free == 0 then
      return 0, reopens
    end
    return ration(origin, math.min(free, ORIGIN_LIMIT - origin.open))
  end,
  -- What is known of a host outlasts a pause in its traffic.
  needed_until = function()
    return call.now
  end,
})

local get_path = lanes.kind("path", {
  free_slots = function(path)
    local free, reopens = outage.free_slots(path)
    if free == 0 then
      return 0, reopens
    end
    free = math.min(free, PATH_LIMIT - path.open)
    if path.open == 0 then
      return ration(path, free) -- with no request to end, nothing else would wake it
    end
    local left_for_others = ORIGIN_LIMIT - get_origin(path.origin).open
    return ration(path, math.min(free, math.ceil((left_for_others - path.open) / 2)))
  end,
  needed_until = function(path)
    return path.refusals and call.now
  end,
})

local by_path = {}

-- Returns {path, origin}. The path comes first, so that one that hangs does not
-- spend its origin's credit.
function destinations.lanes(route)
  local both = by_path[route.path]
  if not both then
    both = { get_path(route.path), get_origin(route.origin) }
    both[1].origin, by_path[route.path] = route.origin, both
  end
  return both
end

function destinations.note_start(route)
  local path, origin = unpack(destinations.lanes(route))
  outage.note_start(path)
  outage.note_start(origin)
  if load >= CROWDED then
    add_credit(path, -cost(route))
    add_credit(origin, -cost(route))
  end
end

local function note_refusal(lane, refused, asked_ms)
  if refused then
    outage.note_refused(lane, asked_ms)
  elseif lane.refusals then
    outage.note_recovered(lane)
  end
end

-- attempt.contact is "answered", "throttled", "silent", "unreachable", or nil if
-- nothing was learnt. A throttled attempt was asked to come back after attempt.wait.
function destinations.note_end(route, attempt)
  local contact = attempt and attempt.contact
  if not contact then
    return
  end
  local path, origin = unpack(destinations.lanes(route))
  origin.answered = contact == "answered" or contact == "throttled" or nil
  if origin.answered and not (path.credit == MAX_CREDIT and origin.credit == MAX_CREDIT) then
    add_credit(path, 2 * cost(route))
    add_credit(origin, 2 * cost(route))
  end
  note_refusal(origin, contact == "unreachable")
  note_refusal(path, contact == "throttled", attempt.wait)
end

-- Returns whether an attempt failed only as all do at its path just now, which
-- says nothing against its message.
function destinations.excuses(route, attempt)
  return attempt.contact == "throttled" and outage.is_new(destinations.lanes(route)[1])
end

return destinations
