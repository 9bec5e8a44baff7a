#!lua flags=allow-oom
-- Changes the settings of a flow-control key or a named lane, such as a queue,
-- creating it if need be.
--
-- Input   {kind, name, fields, exists}; a field that is false is removed, and
--         exists, if given, is whether a named lane must exist or must not
-- Result  a rejection, or nil

local call = require("call")
local flows = require("flows")
local lanes = require("lanes")
local named_lanes = require("named_lanes")

local _ = require("admission") -- which declares every kind of lane

return call.once(function(input)
  local named = named_lanes.by_kind[input.kind]
  local lane
  if input.kind == "flow" then
    lane = flows.get(input.name)
    lane.period = lane.period or constants.DEFAULT_PERIOD_MS
  elseif input.exists ~= nil and input.exists ~= (named.get(input.name).created ~= nil) then
    return input.exists and "not-found" or "changed"
  elseif named.can_create(input.name) then
    lane = named.ensure(input.name)
    lane.updated = call.now
  else
    return "too-many-queues"
  end

  for field, value in pairs(input.fields) do
    lane[field] = value or nil
  end
  lanes.save(lane)
  return nil
end)
