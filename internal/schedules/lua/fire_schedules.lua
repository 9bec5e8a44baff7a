#!lua
-- Publishes ticks and advances their schedules, as one compare-and-set each: of
-- all the nodes that try, one fires a tick, and only with the latest plan.
--
-- Input   [{id, version, tick, next_tick, drafts, failure, skip_if_running}]
-- Result  how many ticks this call fired

local accept = require("accept")
local bulk = require("bulk")
local call = require("call")
local incidents = require("incidents")
local schedules = require("schedules")

local SKIPPED = "skipped: the previous run is unfinished"
local SKIPS_TO_REPORT = 3 -- fewer in a row are what the option is for

local ticks = bulk.sorted_set(schedules.ticks_key)

local function fire(firing)
  local state = schedules.get(firing.id)
  if not state or state.version ~= firing.version or schedules.next_tick(firing.id) ~= firing.tick then
    return false
  end
  ticks[firing.id] = firing.next_tick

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
  schedules.save(firing.id, state)
  return true
end

return call.once(function(firings)
  local fired = 0
  for _, firing in ipairs(firings) do
    if fire(firing) then
      fired = fired + 1
    end
  end
  return fired
end)
