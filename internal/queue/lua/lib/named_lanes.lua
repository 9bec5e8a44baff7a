-- Kinds of lane that exist from their first use until they are deleted, as
-- queues do. They add the fields created and updated.

local call = require("call")
local lanes = require("lanes")

local named_lanes = { by_kind = {} }

-- Declares a kind, as lanes.kind does, whose new lanes start with first_limit.
function named_lanes.kind(kind_name, kind, first_limit)
  function kind.needed_until(lane)
    return lane.created and lanes.FOR_EVER
  end
  local named = { get = lanes.kind(kind_name, kind) }

  function named.can_create(name)
    return named.get(name).created or redis.call("HLEN", call.key(kind_name .. "-lanes")) < constants.MAX_QUEUES
  end

  -- Returns the lane, creating it if need be.
  function named.ensure(name)
    local lane = named.get(name)
    if not lane.created then
      lane.created, lane.updated, lane.limit = call.now, call.now, first_limit
    end
    lanes.save(lane)
    return lane
  end

  named_lanes.by_kind[kind_name] = named
  return named
end

return named_lanes
