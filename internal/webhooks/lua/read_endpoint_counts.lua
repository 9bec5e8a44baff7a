#!lua flags=no-writes
-- Adds up an endpoint's counts. Its unfinished deliveries belong to the present hour.
--
-- Input   {endpoint, since, till}; the times are optional
-- Result  the counts of lib/endpoint_counts.lua by name, with pending and sending

local call = require("call")
local destinations = require("destinations")
local endpoint_counts = require("endpoint_counts")

return call.query(function(input)
  local totals, includes_now = endpoint_counts.sum(input.endpoint, input.since, input.till)
  if includes_now then
    local lane = destinations.get_path(input.endpoint)
    totals.sending = math.min(lane.retrying or 0, lane.size)
    totals.pending = lane.size - totals.sending
  end
  return totals
end)
