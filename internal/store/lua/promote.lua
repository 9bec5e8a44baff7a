#!lua flags=allow-oom
-- Moves messages whose timers have run out to the ready stream.
--
-- Input   the most to move
-- Result  the milliseconds until the next timer, or nil if there is none

local bulk = require("bulk")
local call = require("call")
local locks = require("locks")
local ready = require("ready")
local timers = require("timers")

return call.once(function(limit)
  if locks.holder(locks.key("import")) then
    return nil
  end

  local ids = bulk.due(timers.key, limit)
  for _, id in ipairs(ids) do
    ready.push(id)
  end
  if #ids > 0 then
    call.write("ZREMRANGEBYRANK", timers.key, 0, #ids - 1)
  end

  local next_due = bulk.first_score(timers.key)
  return next_due and next_due - call.now
end)
