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
-- A webhook has its customer for an origin and its endpoint for a path, since many
-- customers may share a host. They get less, in requests and in bytes, and may have a
-- rate; see throttles.lua. Only the endpoint is held in an outage.
--
-- These lanes add the fields credit, answered (an origin's), origin (a path's),
-- ended_at (a customer's last request) and webhook_bytes (in flight), which marks the lanes of customers and endpoints.

local call = require("call")
local lanes = require("lanes")

local ORIGIN_LIMIT, PATH_LIMIT = 1024, 512
local CUSTOMER_LIMIT, ENDPOINT_LIMIT = 512, 256
local MAX_WEBHOOK_BYTES = { origin = 32 * 2 ^ 20, path = 16 * 2 ^ 20 }
local CROWDED, NEARLY_FULL = 1 / 2, 7 / 8
local CUSTOMER_LOADS = { silent = 3 / 4, unknown = 15 / 16, answered = 31 / 32 }
local ANSWER_COUNTS_MS, SILENCE_COUNTS_MS = 2000, 60 * 1000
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

-- Returns the most requests that a customer may have open at this load. Thousands hang
-- at once when their host does, so an answer soon stops being evidence, and the room
-- that is left goes in single tries, the last of it to the likeliest to answer.
local function customer_share(customer)
  local age = call.now - (customer.ended_at or 0)
  if not customer.answered and age < SILENCE_COUNTS_MS then
    return load < CUSTOMER_LOADS.silent and math.huge or 0
  elseif load < NEARLY_FULL then
    return math.huge
  elseif customer.answered and age < ANSWER_COUNTS_MS then
    return FEW
  end
  return load < (customer.answered and CUSTOMER_LOADS.answered or CUSTOMER_LOADS.unknown) and 1 or 0
end

-- Narrows a lane's free slots to what a crowded worker can spare.
local function ration(lane, free)
  if free <= 0 then
    return 0
  elseif load < CROWDED then
    return free
  end
  local spare = math.max(credit(lane), lane.open == 0 and 1 or 0)
  if lane.kind == "origin" and lane.webhook_bytes then
    spare = math.max(math.min(spare, customer_share(lane) - lane.open), 0)
  elseif lane.kind == "origin" and load >= NEARLY_FULL then
    spare = lane.answered and math.max(math.min(spare, FEW - lane.open), 0) or 0
  end
  return math.min(free, spare), call.now + LOOK_AGAIN_MS
end

-- Returns how many may start for all but the caps and, if time alone will change a 0, when.
local function pace(lane)
  local free, reopens = math.huge, nil
  if lane.down_since then
    free, reopens = require("outage").free_slots(lane)
  end
  if free == 0 or not lane.webhook_bytes then
    return free, reopens
  elseif lane.open > 0 and lane.webhook_bytes >= MAX_WEBHOOK_BYTES[lane.kind] then
    return 0
  elseif not lane.rate then
    return free
  end
  local remaining, reset = require("limiter").remaining(lane.window, lane.rate, lane.period)
  return math.min(free, remaining), reset
end

local function origin_limit(lane)
  return lane.webhook_bytes and CUSTOMER_LIMIT or ORIGIN_LIMIT
end

local get_origin = lanes.kind("origin", {
  free_slots = function(origin)
    local free, reopens = pace(origin)
    if free == 0 then
      return 0, reopens
    end
    return ration(origin, math.min(free, origin_limit(origin) - origin.open))
  end,
  -- What is known of a host outlasts a pause in its traffic.
  needed_until = function(origin)
    return origin.rate and lanes.FOR_EVER or call.now
  end,
})

local get_path = lanes.kind("path", {
  free_slots = function(path)
    local free, reopens = pace(path)
    if free == 0 then
      return 0, reopens
    end
    free = math.min(free, (path.webhook_bytes and ENDPOINT_LIMIT or PATH_LIMIT) - path.open)
    if path.open == 0 then
      return ration(path, free) -- with no request to end, nothing else would wake it
    end
    local left_for_others = origin_limit(path) - get_origin(path.origin).open
    return ration(path, math.min(free, math.ceil((left_for_others - path.open) / 2)))
  end,
  needed_until = function(path)
    return path.rate and lanes.FOR_EVER or path.refusals and call.now
  end,
})

destinations.get_origin, destinations.get_path = get_origin, get_path

local by_path = {}

-- Returns {path, origin}. The path comes first, so that one that hangs does not
-- spend its origin's credit.
function destinations.lanes(route)
  local both = by_path[route.path]
  if not both then
    both = { get_path(route.path), get_origin(route.origin) }
    both[1].origin, by_path[route.path] = route.origin, both
    if route.webhook then
      both[1].webhook_bytes, both[2].webhook_bytes = both[1].webhook_bytes or 0, both[2].webhook_bytes or 0
    end
  end
  return both
end

-- Returns whether a request is far from every limit of its path and origin, with nothing
-- waiting there, as most are. That takes far less time to see than their free slots.
function destinations.is_clear(path, origin)
  return load < CROWDED and origin.open < PATH_LIMIT and path.open < PATH_LIMIT and path.waiting + origin.waiting == 0
    and not (path.down_since or origin.down_since or origin.webhook_bytes)
end

-- A count that was damaged starts again whenever nothing is open.
local function add_webhook_bytes(route, bytes)
  for _, lane in ipairs(destinations.lanes(route)) do
    lane.webhook_bytes = math.max((lane.open > 1 and lane.webhook_bytes or 0) + bytes, 0)
  end
end

function destinations.note_start(route)
  local path, origin = unpack(destinations.lanes(route))
  if path.down_since or origin.down_since then
    require("outage").note_start(path)
    require("outage").note_start(origin)
  end
  if route.webhook then
    add_webhook_bytes(route, route.size)
  end
  if load >= CROWDED then
    add_credit(path, -cost(route))
    add_credit(origin, -cost(route))
  end
end

local function note_refusal(lane, refused, asked_ms)
  if refused then
    require("outage").note_refused(lane, asked_ms)
  elseif lane.refusals then
    require("outage").note_recovered(lane)
  end
end

-- attempt.contact is "answered", "throttled", "silent", "unreachable", or nil if
-- nothing was learnt. A throttled attempt was asked to come back after attempt.wait.
function destinations.note_end(route, attempt)
  if route.webhook then
    add_webhook_bytes(route, -route.size)
  end
  local contact = attempt and attempt.contact
  if not contact then
    return
  end
  local both = destinations.lanes(route)
  local path, origin = both[1], both[2]
  origin.answered = contact == "answered" or contact == "throttled" or nil
  if origin.answered and not (path.credit == MAX_CREDIT and origin.credit == MAX_CREDIT) then
    add_credit(path, 2 * cost(route))
    add_credit(origin, 2 * cost(route))
  end
  if route.webhook then
    -- A connection that is refused at once says nothing of the customer's other endpoints.
    local was_refused = contact == "unreachable" and (attempt.took or 0) < ANSWER_COUNTS_MS
    origin.ended_at = not was_refused and call.now or nil
    note_refusal(path, contact == "unreachable" or contact == "throttled")
  elseif contact ~= "answered" or origin.refusals or path.refusals then
    note_refusal(origin, contact == "unreachable")
    note_refusal(path, contact == "throttled", attempt.wait)
  end
end

-- Returns whether an attempt failed only as all do at its path just now, which
-- says nothing against its message. A webhook's retries last long enough to need no excuse.
function destinations.excuses(route, attempt)
  return attempt.contact == "throttled" and not route.webhook and require("outage").is_new(destinations.lanes(route)[1])
end

return destinations
