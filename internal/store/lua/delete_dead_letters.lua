#!lua flags=allow-oom
-- Input   [dead letter id]
-- Result  how many existed

local call = require("call")
local dead_letters = require("dead_letters")

return call.once(function(ids)
  local deleted = 0
  for _, id in ipairs(ids) do
    if dead_letters.remove(id) then
      deleted = deleted + 1
    end
  end
  return deleted
end)
