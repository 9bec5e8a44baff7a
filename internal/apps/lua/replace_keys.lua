#!lua flags=allow-oom
-- Input   {jwt, webhook, redaction}
-- Result  nil

local call = require("call")
local keys = require("keys")

return call.once(function(input)
  keys.write_all("HSET", input)
  return nil
end)
