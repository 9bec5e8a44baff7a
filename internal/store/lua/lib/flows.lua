-- Flow-control keys: lanes whose limits come with their messages, unless pinned.
-- They add the fields limit_pinned and rate_pinned.
--
-- An idle key stays, so that its rate holds and it can be read, and is listed in
-- idle-flows by when its window ends. It is forgotten some time after that.

local bulk = require("bulk")
local call = require("call")
local lanes = require("lanes")

local flows = { idle_key = call.key("idle-flows") }

local idle = bulk.sorted_set(flows.idle_key)
local forgotten = {}

flows.get = lanes.kind("flow", function(flow, name)
  if flow.paused or flow.limit_pinned or flow.rate_pinned then
    return true
  elseif forgotten[name] then
    return false
  end
  idle[name] = math.max(call.now, flow.window and flow.window.start + flow.period or 0)
  return true
end)

-- Returns the key, with the {limit, rate, period} of a new message.
function flows.declare(name, limits)
  local flow = flows.get(name)
  if not flow.limit_pinned then
    flow.limit = limits.limit
  end
  if not flow.rate_pinned then
    flow.rate, flow.period = limits.rate, limits.period
  end
  lanes.save(flow)
  return flow
end

-- Drops a key, unless it has come back into use.
function flows.forget(name)
  forgotten[name], idle[name] = true, false
  lanes.save(flows.get(name))
end

return flows
