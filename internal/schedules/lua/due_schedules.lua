#!lua flags=no-writes
-- Finds schedules whose tick has come. Any node may then fire them.
--
-- Input   the most to return
-- Result  {now, due = [view], next_tick}; next_tick is the earliest of all

local bulk = require("bulk")
local call = require("call")
local locks = require("locks")
local schedules = require("schedules")

return call.query(function(limit)
  if locks.holder(locks.key("import")) then
    return { now = call.now }
  end
  return {
    now = call.now,
    due = schedules.views(bulk.due(schedules.ticks_key, limit)),
    next_tick = bulk.first_score(schedules.ticks_key),
  }
end)
