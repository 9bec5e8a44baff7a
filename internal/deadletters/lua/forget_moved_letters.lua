#!lua flags=allow-oom
-- Gives up the dead letters that only the database had, which has been lost.
--
-- Result  how many they were

local call = require("call")
local dead_letters = require("dead_letters")
local moves = require("letter_moves")

return call.once(function()
  local lost = math.max(dead_letters.number("dead_moved"), 0)
  -- So that nothing that was read from the lost database counts.
  local mark = string.format("%.0f", math.max(call.now, dead_letters.number("dead_spent") + 1))
  call.write("HSET", call.meta, "dead_spent", mark, "dead_forgotten", mark)
  call.count(call.meta, "dead_epoch", 1)
  call.write("HDEL", call.meta, "dead_moved", "dead_taken", "dead_passed")
  call.write("UNLINK", dead_letters.tombstones_key, dead_letters.spent_key, moves.lock_key)
  return lost
end)
