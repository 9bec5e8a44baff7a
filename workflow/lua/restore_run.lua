#!lua
-- Stores a run from an export, unless the store has it. Its deliveries go on
-- timers, which stand still until the import is over.
--
-- Input   a spec, as lib/run_starts.lua has it, also with {response}
-- Result  a rejection, or nil

local call = require("call")
local runs = require("runs")
local starts = require("run_starts")
local steps = require("run_steps")

return call.once(function(spec)
  local state = spec.state
  local is_failed, ended, reserved = state.phase == "failed", state.ended, state.reserved or {}
  if runs.get(state.key) or (not is_failed and runs.is_live(runs.latest(state.id))) then
    return nil
  elseif starts.rejection(spec) then
    return starts.rejection(spec)
  end

  local run = starts.create(spec, call.now + 1)
  for _, entry in ipairs(reserved) do
    -- Without its child a step is submitted again, as the entry before it is delivered.
    if entry.event or runs.is_live(runs.get(entry.child.key)) then
      entry.due = entry.due and math.max(entry.due, call.now + 1)
      steps.reserve(run, entry)
    end
  end

  if is_failed then
    runs.conclude(run, "failed")
    run.ended = ended
  end
  if spec.response then
    runs.set_fields(run, "response", spec.response)
  end
  return nil
end)
