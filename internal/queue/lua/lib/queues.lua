-- Queues: lanes that have one slot unless told otherwise.

local named_lanes = require("named_lanes")

return named_lanes.kind("queue", {}, 1)
