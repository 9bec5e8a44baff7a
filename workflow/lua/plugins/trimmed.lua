-- Deletes a run that only the history still needed, and returns the work it took.

local runs = require("runs")

return function(retired)
  return type(retired.run) == "string" and runs.get(retired.run) and runs.delete(retired.run) or 0
end
