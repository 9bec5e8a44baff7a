#!lua flags=allow-oom
-- Deletes an ended run at once.
--
-- Input   its key
-- Result  true

local call = require("call")
local runs = require("runs")

return (call.once(function(key)
  local run = runs.get(key)
  if run and not runs.is_live(run) then
    runs.delete(key)
  end
  return true
end))
