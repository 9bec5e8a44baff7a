#!lua flags=allow-oom
-- Pauses a schedule, or resumes it if given its next tick.
--
-- Input   {id} to pause; {id, next_tick, version} to resume
-- Result  a rejection, or nil

local call = require("call")
local notify = require("notify")
local schedules = require("schedules")

return call.once(function(input)
  local state = schedules.get(input.id)
  if not state then
    return "not-found"
  end

  if not input.next_tick then
    state.paused = true
    call.write("ZREM", schedules.ticks_key, input.id)
  elseif state.paused and state.version == input.version then
    state.paused = nil
    call.write("ZADD", schedules.ticks_key, input.next_tick, input.id)
    notify("tick")
  end
  schedules.save(input.id, state)
  return nil
end)
