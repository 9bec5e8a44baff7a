-- Deletes a run that only the history still needed or, if that history has been
-- copied to the database, has the run follow it. Returns the work it took.

local runs = require("runs")
local usage = require("usage")

return function(retired, is_copied)
  local run = type(retired.run) == "string" and runs.get(retired.run)
  if not run or run.version then
    return 0
  elseif not is_copied then
    return runs.delete(run.key)
  end
  usage.add("history", run.bytes)
  runs.move_soon(run)
  return 4
end
