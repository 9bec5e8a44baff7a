#!lua flags=allow-oom
-- Input   {action, name, token, lifetime}; action is "acquire", "extend", or
--         "break", which needs no token
-- Result  {held, fence, holder}; held says whether the caller holds, or held, the lock

local call = require("call")
local locks = require("locks")

return call.once(function(input)
  local key = locks.key(input.name)
  if input.action == "acquire" then
    local held = locks.acquire(key, input.token, input.lifetime)
    return { held = held, fence = held and locks.next_fence() or nil, holder = locks.holder(key) }
  elseif input.action == "extend" then
    return { held = locks.extend(key, input.token, input.lifetime) }
  end
  return { held = locks.holder(key) and call.write("DEL", key) == 1 }
end)
