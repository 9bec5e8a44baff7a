#!lua
-- Adds a page to a big request. The last one commits it. See lib/staging.lua.
--
-- Input   {id, number, page, is_last}
-- Result  a rejection, or nil

local call = require("call")
local locks = require("locks")
local staging = require("staging")

return call.once(function(input)
  local request = staging.get(input.id)
  if request.taken > 0 or request.pages ~= input.number - 1 then
    return "pages-missing" -- it is being discarded, or a failover has lost some
  elseif input.is_last and locks.holder(locks.key("export-start")) then
    return "export-starting"
  end
  return staging.add(request, input.page, input.is_last)
end)
