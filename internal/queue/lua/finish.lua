#!lua flags=allow-oom
-- Records how attempts ended, and publishes their callbacks. Only the holder of
-- a message's lease is heard, so a late worker cannot undo a newer attempt.
-- A claim follows; see lib/claiming.lua.
--
-- Items   [attempt], as lib/attempts.lua has it
-- Results for each attempt a rejection, or "" if it was recorded

local attempts = require("attempts")
local claiming = require("claiming")
local leases = require("leases")

return claiming.after(function(ended)
  return leases.each_held(ended, attempts.record, "not-found")
end)
