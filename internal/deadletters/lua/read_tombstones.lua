#!lua flags=no-writes
-- Input   {kind, letters, as_of}; a removal since as_of, if that is given, does not count
-- Result  {removed, spent, forgotten}: those of the letters that have a tombstone, and
--         the marks that lib/dead_letters.lua describes

local call = require("call")
local dead_letters = require("dead_letters")

return call.query(function(input)
  local list = dead_letters.of_kind(input.kind)
  local removed = {}
  for _, id in ipairs(input.letters) do
    local time = tonumber(redis.call("ZSCORE", list.tombstones_key, id))
    if (time and time < (input.as_of or math.huge)) or redis.call("ZSCORE", list.spent_key, id) then
      removed[#removed + 1] = id
    end
  end
  local spent, forgotten = list.number("dead_spent"), list.number("dead_forgotten")
  return { removed = removed, spent = spent, forgotten = forgotten }
end)
