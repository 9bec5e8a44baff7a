#!lua flags=no-writes
-- Input   [id]
-- Result  a view of each schedule that exists

local call = require("call")
local schedules = require("schedules")

return call.query(schedules.views)
