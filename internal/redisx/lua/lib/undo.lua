-- Redis keeps the writes of a script that fails. Most wait for the commit; this
-- takes back the others, so that a failure leaves no message off its wait list,
-- and no deduplication id or step noted for one that was never stored.

local undo = {}
local writes = {}

local function restore_score(key, member, score)
  if score then
    redis.call("ZADD", key, score, member)
  else
    redis.call("ZREM", key, member)
  end
end

-- What must be read before a command, by its name.
local readers = {}

function readers.ZADD(key, _, member)
  return redis.call("ZSCORE", key, member)
end

function readers.ZREM(key, member)
  return redis.call("ZSCORE", key, member)
end

function readers.HSET(key, ...)
  local arguments, before = { ... }, {}
  for i = 1, #arguments, 2 do
    before[arguments[i]] = redis.call("HGET", key, arguments[i])
  end
  return before
end

-- Each takes what was read before the command or else its reply, and its arguments.
local inverses = {}

function inverses.ZADD(score, key, _, member)
  restore_score(key, member, score)
end

function inverses.ZREM(score, key, member)
  restore_score(key, member, score)
end

function inverses.ZPOPMIN(popped, key)
  for i = 1, #popped, 2 do
    restore_score(key, popped[i], popped[i + 1])
  end
end

function inverses.HSET(before, key)
  for field, value in pairs(before) do
    if value then
      redis.call("HSET", key, field, value)
    else
      redis.call("HDEL", key, field)
    end
  end
end

function inverses.HSETNX(added, key, field)
  if added == 1 then
    redis.call("HDEL", key, field)
  end
end

function inverses.RPUSH(_, key)
  redis.call("RPOP", key)
end

function inverses.XADD(id, key)
  redis.call("XDEL", key, id)
end

-- Notes a write that has been made.
function undo.note(command, known, key, first, second)
  writes[#writes + 1] = { inverses[command], known, key, first, second }
end

-- Runs a command that writes one member, and notes how to take it back.
function undo.write(command, ...)
  if not inverses[command] then
    return redis.call(command, ...)
  end
  local reader = readers[command]
  local before = reader and reader(...)
  local reply = redis.call(command, ...)
  undo.note(command, before or (not reader and reply), ...)
  return reply
end

function undo.all()
  for i = #writes, 1, -1 do
    writes[i][1](unpack(writes[i], 2, 5))
  end
end

return undo
