#!lua flags=allow-oom
-- Leases messages to a worker, and does nothing else. See lib/claiming.lua.

local claiming = require("claiming")

return claiming.after(function()
  return {}
end)
