-- Queues: lanes that exist from their first use until they are deleted, and
-- have one slot unless told otherwise. They add the fields created and updated.

local call = require("call")
local lanes = require("lanes")

local MAX_QUEUES = 100000

local queues = {}

queues.get = lanes.kind("queue", {
  needed_until = function(queue)
    return queue.created and lanes.FOR_EVER
  end,
})

function queues.can_create(name)
  return queues.get(name).created or redis.call("HLEN", call.key("queue-lanes")) < MAX_QUEUES
end

-- Returns the queue, creating it if need be.
function queues.ensure(name)
  local queue = queues.get(name)
  if not queue.created then
    queue.created, queue.updated, queue.limit = call.now, call.now, 1
  end
  lanes.save(queue)
  return queue
end

return queues
