-- What takes the place of a message's record or state when that is garbage or
-- gone. The message then goes the usual way, returning the slots that it holds,
-- and whoever claims it makes it a dead letter.

local call = require("call")
local fetchers = require("fetchers")
local routes = require("routes")

local NOWHERE = { size = 0, origin = "damaged", path = "damaged" }

local stand_ins = { ENTRY = "1-0" }

local function is_in(sorted_set, id)
  return redis.call("ZSCORE", call.key(sorted_set), id) ~= false
end

-- Returns a route that leads nowhere, but names the lane from which a client fetches the message.
function stand_ins.route(id)
  local lanes = {}
  for _, fetcher in ipairs(fetchers.all) do
    lanes[fetcher.kind] = fetcher.lane_of(id)
  end
  return routes.with(NOWHERE, lanes)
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
  if lane.kind ~= "origin" and lane.kind ~= "path" then
    message.route = routes.with(message.route, { [lane.kind] = lane.name })
    message.fetcher = message.route.fetcher
  end
  if lane.kind == "queue" then
    message.holds_queue = false
  end
end

return stand_ins
