#!lua flags=allow-oom
-- Drops flow-control keys that have been idle for long enough.
--
-- Input   {idle, limit}: the milliseconds, and the most to drop
-- Result  whether there may be more

local bulk = require("bulk")
local call = require("call")
local flows = require("flows")

return call.once(function(input)
  local names = bulk.due(flows.idle_key, input.limit, call.now - input.idle)
  for _, name in ipairs(names) do
    flows.forget(name)
  end
  return #names == input.limit
end)
