#!lua
-- Stores a run from an export, unless the store has it. Its deliveries go on
-- timers, which stand still until the import is over.
--
-- Input   a spec, as lib/run_starts.lua has it
-- Result  a rejection, or nil

local call = require("call")
local runs = require("runs")
local starts = require("run_starts")

return call.once(function(spec)
  local state = spec.state
  if runs.get(state.key) or (state.phase ~= "failed" and runs.is_live(runs.latest(state.id))) then
    return nil
  elseif starts.rejection(spec) then
    return starts.rejection(spec)
  end
  starts.restore(spec)
  return nil
end)
