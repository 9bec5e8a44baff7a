#!lua flags=allow-oom
-- Input   {token, session}
-- Result  true

local call = require("call")

return call.once(function(input)
  call.write("ZREM", call.key("sessions:" .. input.token), input.session)
  return true
end)
