-- Flow-control keys: lanes whose limits come with their messages, unless pinned.
-- They add the fields limit_pinned and rate_pinned.

local call = require("call")
local lanes = require("lanes")

local flows = {}

flows.get = lanes.kind("flow", {
  -- An idle key is kept, so that its rate holds and it can still be read.
  needed_until = function(flow)
    if flow.paused or flow.limit_pinned or flow.rate_pinned then
      return lanes.FOR_EVER
    end
    return math.max(call.now, flow.window and flow.window.start + flow.period or 0)
  end,
})

-- Returns the key, with the {limit, rate, period} of a new message.
function flows.declare(name, limits)
  local flow = flows.get(name)
  if not flow.limit_pinned then
    flow.limit = limits.limit
  end
  if not flow.rate_pinned then
    flow.rate = limits.rate
    -- A message with no rate leaves an open window as it is, for the next that has one.
    if limits.rate or not require("limiter").is_open(flow.window, flow.period) then
      flow.period = limits.period
    end
  end
  lanes.save(flow)
  return flow
end

return flows
