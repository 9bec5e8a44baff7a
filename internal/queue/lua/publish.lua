#!lua
-- Stores each request whole or not at all. A refused request fails alone.
-- A claim follows; see lib/claiming.lua.
--
-- Items   [[draft]]
-- Results [{} | {ids} | {rejection}]. ids are given only if one draft is a duplicate.

local accept = require("accept")
local claiming = require("claiming")

local STORED = {}

local function publish(drafts)
  local rejection = accept.rejection(drafts)
  if rejection then
    return { rejection = rejection }
  end
  local ids, has_duplicates = accept.all(drafts)
  return has_duplicates and { ids = ids } or STORED
end

return claiming.after(function(requests)
  local results = {}
  for i = 1, #requests do
    results[i] = publish(requests[i])
  end
  return results
end)
