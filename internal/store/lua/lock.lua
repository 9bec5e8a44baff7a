#!lua flags=allow-oom
-- Input   {action, name, token, lifetime}; action is "acquire" or "extend"
-- Result  whether the caller holds, or held, the lock

local call = require("call")
local locks = require("locks")

return call.once(function(input)
  return locks[input.action](input.name, input.token, input.lifetime)
end)
