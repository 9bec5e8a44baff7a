#!lua flags=allow-oom
-- Deletes the runs that the database has as they stand. An export that has begun
-- meanwhile may be reading them, so then they stay.
--
-- Input   [{key, version}], as runs_to_move.lua gave them
-- Result  true

local call = require("call")
local locks = require("locks")
local runs = require("runs")

return (call.once(function(copies)
  for _, copy in ipairs(locks.holder(locks.key("export")) and {} or copies) do
    local run = runs.get(copy.key)
    if not copy.version and not (run and run.version) then
      call.write("ZREM", runs.moving_key, copy.key)
    elseif run and run.version == copy.version then
      runs.delete(run.key)
    end
  end
  return true
end))
