-- Background tasks.
--
-- webhook-task:<id>          a hash of spec, which only Go reads, and customer, status, failure,
--                            count, updated, version, cursor, sent_at, and open, the ids of the
--                            messages that it has stored and that may not have ended
-- webhook-task-sent:<id>     a hash of the webhooks that it has sent and may come across again
-- webhook-task-times         ids by when each takes its next step, or is to be forgotten
-- webhook-tasks              all ids, in order
-- webhook-tasks:<customer>   those of one customer

local call = require("call")

local tasks = { times = call.key("webhook-task-times"), all = call.key("webhook-tasks") }

function tasks.key(id)
  return call.key("webhook-task:" .. id)
end

function tasks.sent_key(id)
  return call.key("webhook-task-sent:" .. id)
end

function tasks.of(customer)
  return call.key("webhook-tasks:" .. customer)
end

function tasks.is_running(id)
  return redis.call("HGET", tasks.key(id), "status") == "running"
end

function tasks.forget(id)
  call.write("ZREM", tasks.of(redis.call("HGET", tasks.key(id), "customer") or ""), id)
  call.write("ZREM", tasks.all, id)
  call.write("ZREM", tasks.times, id)
  call.write("UNLINK", tasks.key(id), tasks.sent_key(id))
end

-- Describes a task to Go, or returns nil if there is none.
function tasks.view(id)
  local spec, status, failure, count, updated, version, cursor =
    unpack(redis.call("HMGET", tasks.key(id), "spec", "status", "failure", "count", "updated", "version", "cursor"))
  return spec and {
    spec = spec,
    status = status,
    failure = failure or nil,
    count = tonumber(count),
    updated = tonumber(updated),
    version = tonumber(version),
    cursor = cursor or nil,
  } or nil
end

return tasks
