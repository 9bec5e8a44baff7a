#!lua flags=allow-oom
-- Input   [dead letter id]
-- Result  how many existed

local call = require("call")
local dead_letters = require("dead_letters")
local runs = require("runs")

return call.once(function(ids)
  local deleted = 0
  for _, id in ipairs(ids) do
    local message = dead_letters.remove(id)
    if message then
      runs.note_letter_removed(message)
      deleted = deleted + 1
    end
  end
  return deleted
end)
