#!lua
-- Publishes ticks and advances their schedules, as one compare-and-set each: of
-- all the nodes that try, one fires a tick, and only with the latest plan.
-- A claim follows; see lib/claiming.lua.
--
-- Items   [{id, version, tick, next_tick, drafts, failure, skip_if_running}]
--         for different schedules
-- Results for each whether this call fired it

local accept = require("accept")
local bulk = require("bulk")
local claiming = require("claiming")
local incidents = require("incidents")
local schedules = require("schedules")

local SKIPPED = "skipped: the previous run is unfinished"
local SKIPS_TO_REPORT = 3 -- fewer in a row are what the option is for

local states, ticks = bulk.hash(schedules.states_key), bulk.sorted_set(schedules.ticks_key)

local function fire(firing, state, tick)
  if not state or state.version ~= firing.version or tick ~= firing.tick then
    return false
  end
  ticks[firing.id] = string.format("%d", firing.next_tick) -- Redis is slow to format a number

  -- A replacement that raced with this very tick may have set it again.
  if firing.tick <= (state.last_tick or 0) then
    return false
  end

  state.last_tick, firing.drafts = firing.tick, firing.drafts or {}
  state.last_error = firing.failure
    or (firing.skip_if_running and schedules.is_running(state) and SKIPPED)
    or accept.rejection(firing.drafts)
  state.skips = state.last_error == SKIPPED and (tonumber(state.skips) or 0) + 1 or nil
  if not state.last_error then
    state.last_run = accept.all(firing.drafts)
  elseif not state.skips or state.skips >= SKIPS_TO_REPORT then
    local missed = state.skips == SKIPS_TO_REPORT and SKIPS_TO_REPORT or 1
    incidents.note({ kind = "skipped", subject = firing.id, cause = state.last_error }, missed)
  end
  states[firing.id] = cmsgpack.pack(state)
  return true
end

return claiming.after(function(firings)
  local ids, fired = {}, {}
  for i, firing in ipairs(firings) do
    ids[i] = firing.id
  end
  local found_states, found_ticks = schedules.get_all(ids)
  for i, firing in ipairs(firings) do
    fired[i] = fire(firing, found_states[i], found_ticks[i])
  end
  return fired
end)
