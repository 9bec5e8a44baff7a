-- A run cannot go on without one of its messages, so cancelling that cancels the run.

local endings = require("run_endings")
local runs = require("runs")

return function(message)
  local run = runs.of(message)
  if run and not endings.finish_callback(run, message, "cancelled") and runs.is_live(run) then
    endings.finish(run, "cancelled")
  end
end
