#!lua flags=allow-oom
-- Input   [dead letter id]
-- Result  how many existed

local call = require("call")
local dead_letters = require("dead_letters")

local plugins = require("plugins.dead_letter_deleted")

return call.once(function(ids)
  local deleted = 0
  for _, id in ipairs(ids) do
    local message = dead_letters.remove(id)
    if message then
      for _, on_deleted in ipairs(plugins) do
        on_deleted(message)
      end
      deleted = deleted + 1
    end
  end
  return deleted
end)
