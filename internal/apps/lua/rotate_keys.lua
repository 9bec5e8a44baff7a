#!lua flags=allow-oom
-- Makes the next JWT key current.
--
-- Input   {next}
-- Result  {jwt, webhook}

local call = require("call")
local keys = require("keys")

return call.once(function(input)
  keys.write("HSET", "jwt", { current = keys.read().jwt.next, next = input.next })
  return keys.read()
end)
