#!lua flags=allow-oom
-- Replaces the app's portal settings.
--
-- Input   the settings
-- Result  true

local call = require("call")

return call.once(function()
  call.write("SET", call.key("portal"), ARGV[1])
  return true
end)
