-- Reads and writes that take many members in one command.

local call = require("call")

local CHUNK = 1000 -- even, so pairs stay together; unpack fails at 8,000

local bulk = {}

function bulk.write(command, key, arguments)
  for first = 1, #arguments, CHUNK do
    call.write(command, key, unpack(arguments, first, math.min(first + CHUNK - 1, #arguments)))
  end
end

local buffers = {}

-- A buffer is a table of changes to one hash or sorted set, written at commit:
-- buffer[member] = value sets, and buffer[member] = false removes.
local function new_buffer(key, sorted)
  local changes = {}
  call.commits_to(key, sorted and "zset" or "hash")
  buffers[#buffers + 1] = { key = key, sorted = sorted, changes = changes }
  return changes
end

function bulk.hash(key)
  return new_buffer(key, false)
end

function bulk.sorted_set(key)
  return new_buffer(key, true)
end

local last_score, last_text

-- Redis is slow to write a number as text, and scores come in runs.
function bulk.score(score)
  if score ~= last_score then
    last_score, last_text = score, type(score) == "number" and score % 1 == 0 and ("%d"):format(score) or score
  end
  return last_text
end

local function flush(buffer)
  local sets, count, removals, removed = {}, 0, {}, 0
  for member, value in pairs(buffer.changes) do
    if not value then
      removals[removed + 1], removed = member, removed + 1
    elseif buffer.sorted then
      sets[count + 1], sets[count + 2], count = bulk.score(value), member, count + 2
    else
      sets[count + 1], sets[count + 2], count = member, value, count + 2
    end
  end
  bulk.write(buffer.sorted and "ZADD" or "HSET", buffer.key, sets)
  bulk.write(buffer.sorted and "ZREM" or "HDEL", buffer.key, removals)
end

call.on_commit("flush", function()
  for _, buffer in ipairs(buffers) do
    if next(buffer.changes) then
      flush(buffer)
    end
  end
end)

-- Returns the lowest score in a sorted set, or nil if it is empty.
function bulk.first_score(key)
  return tonumber(redis.call("ZRANGE", key, 0, 0, "WITHSCORES")[2])
end

-- Returns up to limit members whose score, a time, has come by now or by as_of.
function bulk.due(key, limit, as_of)
  return redis.call("ZRANGE", key, "-inf", as_of or call.now, "BYSCORE", "LIMIT", 0, limit)
end

return bulk
