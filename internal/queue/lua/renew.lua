#!lua flags=allow-oom
-- Extends leases that are still held, even if their time has passed.
--
-- Input   {lease_ms, claims = [{id, lease}]}
-- Result  for each claim, whether its request should go on

local call = require("call")
local leases = require("leases")

return call.once(function(input)
  local expiry = leases.expiry(input.lease_ms)
  local function renew(claim, message)
    leases.grant(message, claim.lease, expiry)
    return message.phase == "in-flight"
  end
  return leases.each_held(input.claims, renew, false)
end)
