#!lua flags=allow-oom
-- Input   {kind, removals = [{letter, copy}]}, as dead_letters.remove takes them
-- Result  {deleted, read_again}: how many existed, and the ids that must be read first

local call = require("call")
local dead_letters = require("dead_letters")

local plugins = require("plugins.dead_letter_deleted")

return call.once(function(input)
  local list = dead_letters.of_kind(input.kind)
  local deleted, read_again = 0, {}
  for _, removal in ipairs(input.removals) do
    local message, rejection = list.remove(removal.letter, removal.copy)
    if message then
      for _, on_deleted in ipairs(plugins) do
        on_deleted(message)
      end
      deleted = deleted + 1
    elseif rejection == "read-again" then
      read_again[#read_again + 1] = removal.letter
    end
  end
  return { deleted = deleted, read_again = read_again }
end)
