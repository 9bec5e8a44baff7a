#!lua flags=no-writes
-- Input   {letters, as_of}; a removal since as_of, if that is given, does not count
-- Result  {removed, spent, forgotten}: those of the letters that have a tombstone, and
--         the marks that lib/dead_letters.lua describes

local call = require("call")
local dead_letters = require("dead_letters")

return call.query(function(input)
  local removed = {}
  for _, id in ipairs(input.letters) do
    local time = tonumber(redis.call("ZSCORE", dead_letters.tombstones_key, id))
    if (time and time < (input.as_of or math.huge)) or redis.call("ZSCORE", dead_letters.spent_key, id) then
      removed[#removed + 1] = id
    end
  end
  local spent, forgotten = dead_letters.number("dead_spent"), dead_letters.number("dead_forgotten")
  return { removed = removed, spent = spent, forgotten = forgotten }
end)
