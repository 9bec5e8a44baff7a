#!lua flags=allow-oom
-- It runs in a full store, which recovering and expunging help to empty.
--
-- Input   {id, customer, spec, max_running, max_kept}
-- Result  the task, or nil if the customer has too many running

local call = require("call")
local notify = require("notify")
local tasks = require("tasks")

return call.once(function(input)
  local ids, running, oldest_ended = redis.call("ZRANGE", tasks.of(input.customer), 0, -1), 0, nil
  for _, id in ipairs(ids) do
    if tasks.is_running(id) then
      running = running + 1
    else
      oldest_ended = oldest_ended or id
    end
  end
  if running >= input.max_running then
    return nil
  elseif #ids >= input.max_kept then
    tasks.forget(oldest_ended)
  end
  call.write("HSET", tasks.key(input.id), "spec", input.spec, "customer", input.customer,
    "status", "running", "count", 0, "version", 0, "updated", call.now)
  call.write("ZADD", tasks.of(input.customer), 0, input.id)
  call.write("ZADD", tasks.all, 0, input.id)
  call.write("ZADD", tasks.times, call.now, input.id)
  notify("task")
  return tasks.view(input.id)
end)
