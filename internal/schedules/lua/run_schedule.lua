#!lua
-- Publishes a run of a schedule between its ticks, which stay as they are.
--
-- Input   {id, version, drafts, skip_if_running}
-- Result  a rejection, or nil

local accept = require("accept")
local call = require("call")
local schedules = require("schedules")

return call.once(function(run)
  local state = schedules.get(run.id)
  if not state or state.version ~= run.version then
    return "changed"
  elseif run.skip_if_running and schedules.is_running(state) then
    return "running"
  end
  local rejection = accept.rejection(run.drafts)
  if not rejection then
    state.last_run = accept.all(run.drafts)
    schedules.save(run.id, state)
  end
  return rejection
end)
