-- The ids of the events that sources have stored. Each is {shard, field, window}.
--
-- They last for days, so they share hashes rather than having a key each. Time is cut
-- into periods of one window, and a period's hashes expire at the end of the next. A
-- field's value is when it is forgotten. The hashes are named as deduplication keys
-- are, and so are exported with those.

local call = require("call")

local event_ids = {}

local function period_of(id)
  return math.floor(call.now / id.window)
end

local function key_of(id, period)
  return call.key(string.format("dedup:events:%d:%d:%s", id.window, period, id.shard))
end

function event_ids.has(id)
  for period = period_of(id), period_of(id) - 1, -1 do
    if (tonumber(redis.call("HGET", key_of(id, period), id.field)) or 0) > call.now then
      return true
    end
  end
  return false
end

function event_ids.add(id)
  local key = key_of(id, period_of(id))
  call.write("HSET", key, id.field, call.now + id.window)
  call.write("PEXPIREAT", key, (period_of(id) + 2) * id.window)
end

return event_ids
