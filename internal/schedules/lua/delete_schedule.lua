#!lua flags=allow-oom
-- Deletes a schedule. The messages it has published are left alone.
--
-- Input   its id
-- Result  whether it existed

local blobs = require("blobs")
local call = require("call")
local schedules = require("schedules")
local usage = require("usage")

return call.once(function(id)
  local state = schedules.get(id)
  if not state then
    return false
  end
  usage.set_config("schedule:" .. id, 0)
  call.write("ZREM", schedules.ticks_key, id)
  call.write("HDEL", schedules.plans_key, id)
  call.write("HDEL", schedules.states_key, id)
  if state.blob then
    blobs.release(state.blob)
  end
  return true
end)
