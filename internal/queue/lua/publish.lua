#!lua
-- Stores each request whole or not at all. A refused request fails alone.
-- A claim follows; see lib/claiming.lua.
--
-- Items   [{drafts}]
-- Results [{ids} | {rejection}]

local accept = require("accept")
local claiming = require("claiming")

local function publish(request)
  local rejection = accept.rejection(request.drafts)
  if rejection then
    return { rejection = rejection }
  end
  return { ids = accept.all(request.drafts) }
end

return claiming.after(function(requests)
  local results = {}
  for i, request in ipairs(requests) do
    results[i] = publish(request)
  end
  return results
end)
