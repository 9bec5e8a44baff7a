#!lua flags=allow-oom
-- Input   the time before which the database has deleted history for lack of room

local call = require("call")
local losses = require("losses")

return call.query(function(time)
  losses.note_cut(time)
  return true
end)
