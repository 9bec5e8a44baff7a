#!lua flags=no-writes
-- Input   [id]
-- Result  those of the tasks that exist

local call = require("call")
local tasks = require("tasks")

return call.query(function(ids)
  local found = {}
  for _, id in ipairs(ids) do
    found[#found + 1] = tasks.view(id)
  end
  return found
end)
