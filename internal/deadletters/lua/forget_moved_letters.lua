#!lua flags=allow-oom
-- Gives up the dead letters that only the database had, which has been lost.
--
-- Input   [kind]
-- Result  how many they were

local call = require("call")
local dead_letters = require("dead_letters")

local function forget(list)
  local lost = math.max(list.number("dead_moved"), 0)
  -- So that nothing that was read from the lost database counts.
  local mark = string.format("%.0f", math.max(call.now, list.number("dead_spent") + 1))
  call.write("HSET", call.meta, list.field("dead_spent"), mark, list.field("dead_forgotten"), mark)
  call.count(call.meta, list.field("dead_epoch"), 1)
  call.write("HDEL", call.meta, list.field("dead_moved"), list.field("dead_taken"), list.field("dead_passed"))
  call.write("UNLINK", list.tombstones_key, list.spent_key, list.lock_key)
  return lost
end

return call.once(function(kinds)
  local lost = 0
  for _, kind in ipairs(kinds) do
    lost = lost + forget(dead_letters.of_kind(kind))
  end
  return lost
end)
