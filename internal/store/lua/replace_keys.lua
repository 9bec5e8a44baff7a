#!lua flags=allow-oom
-- Input   {jwt, webhook}
-- Result  nil

local call = require("call")
local keys = require("keys")

return call.once(function(input)
  for kind, pair in pairs(input) do
    keys.write("HSET", kind, pair)
  end
  return nil
end)
