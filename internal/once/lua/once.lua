#!lua flags=allow-oom
-- It runs in a full store, since the work that it guards may be what frees room.
--
-- Input   {name, runner, lifetime, result}; a result ends the runner's work, and
--         an empty one lets the work be run again
-- Result  {runner, result}: who runs the work and, once it has ended, its result

local call = require("call")

return call.query(function(input)
  local key = call.key("once:" .. input.name)
  redis.call("HSETNX", key, "runner", input.runner)
  local runner = redis.call("HGET", key, "runner")
  if runner == input.runner then
    if input.result then
      redis.call("HSET", key, "result", input.result)
    end
    redis.call("PEXPIRE", key, input.result == "" and 0 or input.lifetime)
  end
  return { runner = runner, result = redis.call("HGET", key, "result") or nil }
end)
