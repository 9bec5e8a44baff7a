-- Schedules, keyed by id.
--
-- plans            what to publish; opaque
-- schedule-states  {version, cron, created, paused, blob, last_tick, last_run, last_error}
-- ticks            a sorted set, scored by the next tick; a paused schedule is not in it

local call = require("call")
local damage = require("damage")
local messages = require("messages")

local STATE = {
  version = "string",
  created = "number",
  paused = "boolean",
  blob = "string",
  last_tick = "number",
  last_run = "table",
  last_error = "string",
}

local schedules = {
  plans_key = call.key("plans"),
  states_key = call.key("schedule-states"),
  ticks_key = call.key("ticks"),
}

-- Returns a schedule's state, or false if there is none. One that is damaged
-- starts afresh, since the plan and the tick are all that firing needs.
function schedules.get(id)
  local packed = redis.call("HGET", schedules.states_key, id)
  local state = damage.unpack(packed, STATE)
  if state and state.version then
    return state
  end
  local tick = schedules.next_tick(id)
  return (packed or tick ~= nil) and { version = "unknown", created = call.now, paused = not tick }
end

function schedules.save(id, state)
  call.write("HSET", schedules.states_key, id, cmsgpack.pack(state))
end

function schedules.next_tick(id)
  return tonumber(redis.call("ZSCORE", schedules.ticks_key, id))
end

-- Reports whether a message of the last run is unfinished.
function schedules.is_running(state)
  for _, id in ipairs(state.last_run or {}) do
    if messages.is_pending(messages.get(id)) then
      return true
    end
  end
  return false
end

-- Describes schedules to Go, leaving out those that are gone.
function schedules.views(ids)
  local views = {}
  for _, id in ipairs(ids) do
    local view = schedules.get(id)
    if view then
      view.id = id
      view.plan = redis.call("HGET", schedules.plans_key, id) or ""
      view.next_tick = schedules.next_tick(id)
      views[#views + 1] = view
    end
  end
  return views
end

return schedules
