-- Schedules, keyed by id.
--
-- plans            what to publish; opaque
-- schedule-states  {version, cron, created, paused, blob, last_tick, last_run, last_error}
-- ticks            a sorted set, scored by the next tick; a paused schedule is not in it

local call = require("call")

local schedules = {
  plans_key = call.key("plans"),
  states_key = call.key("schedule-states"),
  ticks_key = call.key("ticks"),
}

-- Returns a schedule's state, or false if there is none.
function schedules.get(id)
  local packed = redis.call("HGET", schedules.states_key, id)
  return packed and cmsgpack.unpack(packed)
end

function schedules.save(id, state)
  call.write("HSET", schedules.states_key, id, cmsgpack.pack(state))
end

function schedules.next_tick(id)
  return tonumber(redis.call("ZSCORE", schedules.ticks_key, id))
end

-- Describes schedules to Go, leaving out those that are gone.
function schedules.views(ids)
  local views = {}
  for _, id in ipairs(ids) do
    local view = schedules.get(id)
    if view then
      view.id = id
      view.plan = redis.call("HGET", schedules.plans_key, id)
      view.next_tick = schedules.next_tick(id)
      views[#views + 1] = view
    end
  end
  return views
end

return schedules
