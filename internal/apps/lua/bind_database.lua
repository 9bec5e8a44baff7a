#!lua flags=allow-oom
-- Reads or changes which database is the store's own. It runs before the server's
-- keyspace is set up, and on a node that has no database, so it checks no format.
--
-- Input   {step, owner, id, place, move, lease}
-- Result  the fields of binding in binding.go, after the step

local call = require("call")

local BINDING, MOVE = call.key("database"), call.key("database-move")

local input = cmsgpack.unpack(ARGV[1])
local bound_id, move = redis.call("HGET", BINDING, "id"), redis.call("GET", MOVE)

local function write()
  redis.call("HSET", BINDING, "owner", input.owner, "id", input.id, "place", input.place)
end

local steps = { replace = write }

function steps.read() end

-- An empty id stands for a database that has not been reached yet.
function steps.bind()
  if not bound_id then
    write()
  elseif bound_id == "" or bound_id == input.id then
    redis.call("HSET", BINDING, "id", input.id, "place", input.place)
  end
end

function steps.unbind()
  redis.call("DEL", BINDING)
end

function steps.begin_move()
  if not move and bound_id == input.id then
    redis.call("SET", MOVE, input.move, "PX", input.lease)
  end
end

function steps.renew_move()
  if move == input.move then
    redis.call("PEXPIRE", MOVE, input.lease)
  end
end

function steps.cancel_move()
  if move == input.move then
    redis.call("DEL", MOVE)
  end
end

function steps.finish_move()
  if move == input.move then
    write()
    redis.call("DEL", MOVE)
  end
end

steps[input.step]()
local found = redis.call("HMGET", BINDING, "owner", "id", "place")
return cmsgpack.pack({
  owner = found[1] or nil,
  id = found[2] or nil,
  place = found[3] or nil,
  move = redis.call("GET", MOVE) or nil,
})
