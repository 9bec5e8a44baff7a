#!lua flags=allow-oom
-- Makes one kind's next key current.
--
-- Input   {kind, next}
-- Result  {jwt, webhook}

local call = require("call")
local keys = require("keys")

return call.once(function(input)
  keys.write("HSET", input.kind, { current = keys.read()[input.kind].next, next = input.next })
  return keys.read()
end)
