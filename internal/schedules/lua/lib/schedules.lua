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

-- A state that is damaged starts afresh, since the plan and the tick are all that firing needs.
local function decode(packed, tick)
  local state = damage.unpack(packed, STATE)
  if state and state.version then
    return state
  end
  return (packed or tick ~= nil) and { version = "unknown", created = call.now, paused = not tick }
end

-- Returns the states of up to 7,000 schedules, with false for one that is gone, and their next ticks.
function schedules.get_all(ids)
  if #ids == 0 then
    return {}, {}
  end
  local states = redis.call("HMGET", schedules.states_key, unpack(ids))
  local ticks = redis.call("ZMSCORE", schedules.ticks_key, unpack(ids))
  for i = 1, #ids do
    ticks[i] = tonumber(ticks[i])
    states[i] = decode(states[i], ticks[i])
  end
  return states, ticks
end

function schedules.get(id)
  return schedules.get_all({ id })[1]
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
  local views, states, ticks = {}, schedules.get_all(ids)
  local plans = #ids > 0 and redis.call("HMGET", schedules.plans_key, unpack(ids))
  for i, view in ipairs(states) do
    if view then
      view.id, view.plan, view.next_tick = ids[i], plans[i] or "", ticks[i]
      views[#views + 1] = view
    end
  end
  return views
end

return schedules
