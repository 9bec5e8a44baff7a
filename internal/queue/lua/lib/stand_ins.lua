-- What takes the place of a message's record or state when that is garbage or
-- gone. The message then goes the usual way, returning the slots that it holds,
-- and whoever claims it makes it a dead letter.

local call = require("call")
local damage = require("damage")
local fetchers = require("fetchers")

local ROUTE = {
  size = "number",
  origin = "string",
  path = "string",
  blob = "string",
  queue = "string",
  flow = "string",
  holds_up = "string",
}

local stand_ins = { ENTRY = "1-0" }

function stand_ins.is_route(route)
  return damage.fits(route, ROUTE) and damage.is_count(route.size)
    and ((route.origin and route.path) or fetchers.of(route))
end

local function is_in(sorted_set, id)
  return redis.call("ZSCORE", call.key(sorted_set), id) ~= false
end

-- Returns the route that a state has a copy of, or else one that leads nowhere.
function stand_ins.route(id, state)
  local ok, _, _, _, _, _, _, _, _, _, copy = pcall(cmsgpack.unpack, state)
  if ok and stand_ins.is_route(copy) then
    return copy
  end
  local route = { size = 0, origin = "damaged", path = "damaged" }
  for _, fetcher in ipairs(fetchers.all) do
    route[fetcher.kind] = fetcher.lane_of(id)
  end
  return route
end

-- Works out from where a message is what its state must have said.
function stand_ins.infer_state(message)
  local id, queue = message.id, message.route.queue
  if is_in("leases", id) or fetchers.any("is_held", id) then
    message.phase, message.lease = "in-flight", "unknown"
  end
  message.holds_queue = queue ~= nil and not is_in("waiting:queue:" .. queue, id)
end

-- Adds what is learnt from finding a message on a lane's wait list.
function stand_ins.note_lane(message, lane)
  if lane.kind == "queue" then
    message.route.queue, message.holds_queue = lane.name, false
  elseif lane.kind ~= "origin" and lane.kind ~= "path" then
    message.route[lane.kind] = lane.name
    message.fetcher = fetchers.of(message.route)
  end
end

return stand_ins
