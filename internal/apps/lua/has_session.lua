#!lua flags=no-writes
-- Input   {token, session}
-- Result  whether the session has started, and has neither ended nor expired

local call = require("call")

return call.query(function(input)
  local expires = redis.call("ZSCORE", call.key("sessions:" .. input.token), input.session)
  return (tonumber(expires) or 0) > call.now
end)
