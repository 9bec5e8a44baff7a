#!lua flags=allow-oom
-- Makes the next JWT key current.
--
-- Input   {next}
-- Result  {jwt, webhook}

local call = require("call")
local keys = require("keys")
local retired_keys = require("retired_keys")

return call.once(function(input)
  local old = keys.read().jwt
  retired_keys.add(old.current)
  keys.write("HSET", "jwt", { current = old.next, next = input.next })
  return keys.read()
end)
