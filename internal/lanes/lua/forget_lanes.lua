#!lua flags=allow-oom
-- Drops lanes that have been idle for long enough.
--
-- Input   {idle, limit}: the milliseconds, and the most to drop
-- Result  whether there may be more

local call = require("call")
local lanes = require("lanes")

local _ = require("admission") -- which declares every kind of lane

return call.once(function(input)
  return lanes.forget_idle(input.limit, call.now - input.idle) == input.limit
end)
