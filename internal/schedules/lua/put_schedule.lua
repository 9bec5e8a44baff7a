#!lua
-- Creates or replaces a schedule. Replacing one neither loses nor repeats a tick.
--
-- Input   {id, version, cron, plan, blob, bytes, created, next_tick, limit,
--         keeps_pause, only_new, replaces, needs_queue}; with no next_tick it is
--         paused, and replaces is the version that it must have had
-- Result  a rejection, or nil

local blobs = require("blobs")
local call = require("call")
local notify = require("notify")
local queues = require("queues")
local schedules = require("schedules")
local usage = require("usage")

return call.once(function(new)
  local old = schedules.get(new.id)
  if new.only_new and old then
    return "exists"
  elseif new.replaces and (not old or old.version ~= new.replaces) then
    return old and "changed" or "not-found"
  elseif new.needs_queue and not queues.get(new.needs_queue).created then
    return "no-queue"
  elseif not old and redis.call("HLEN", schedules.plans_key) >= new.limit then
    return "too-many-schedules"
  elseif new.blob and not blobs.exists(new.blob) then
    return "body-missing"
  end
  usage.set_config("schedule:" .. new.id, new.bytes)
  if new.blob then
    blobs.hold(new.blob)
  end
  if old and old.blob then
    blobs.release(old.blob)
  end

  local state = old or { created = new.created }
  local tick = schedules.next_tick(new.id)
  local tick_stands = tick and (tick <= call.now or state.cron == new.cron)
  local paused = not new.next_tick or (new.keeps_pause and state.paused)
  if paused then
    call.write("ZREM", schedules.ticks_key, new.id)
  elseif not tick_stands then
    call.write("ZADD", schedules.ticks_key, new.next_tick, new.id)
    notify("tick")
  end

  state.version, state.cron, state.blob = new.version, new.cron, new.blob
  state.paused, state.last_error = paused, nil
  schedules.save(new.id, state)
  call.write("HSET", schedules.plans_key, new.id, new.plan)
  return nil
end)
