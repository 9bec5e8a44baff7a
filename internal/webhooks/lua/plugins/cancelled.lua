-- Counts a delivery that is cancelled by anything but the worker that has claimed it.

local endpoint_counts = require("endpoint_counts")
local history = require("history")

return function(message)
  if message.route.webhook and not message.route.is_repeat then
    endpoint_counts.add(message.route.path, history.time_of(message.first_entry), "canceled", 1)
  end
end
