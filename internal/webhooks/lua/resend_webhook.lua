#!lua flags=allow-oom
-- The caller has found room for it, unless it takes the memory of a failed delivery.
--
-- Input   a resend, as in lib/resends.lua
-- Result  a rejection, or ""

local call = require("call")
local resends = require("resends")

return call.once(function(resend)
  return resends.store(resend) or ""
end)
