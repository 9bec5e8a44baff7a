-- An app's format. Format 2 keeps out a duepost that knows only format 1, which must
-- serve neither an app that has a database nor one that has had customers. These
-- fields of meta tell the two apart:
--
-- had_customers  the format may not go back to 1
-- no_database    it is 2 for that reason alone, so the app is served as one of format 1

local call = require("call")

local format = {}

-- Returns the format that the app is served as, or nil if it has none or is damaged.
function format.get()
  local found = redis.pcall("HMGET", call.meta, "format", "no_database")
  return call.served_format(found[1], found[2])
end

function format.set(served)
  if served == call.FORMAT and redis.call("HEXISTS", call.meta, "had_customers") == 1 then
    redis.call("HSET", call.meta, "format", constants.FORMAT_WITH_DATABASE, "no_database", 1)
  else
    redis.call("HSET", call.meta, "format", served)
    redis.call("HDEL", call.meta, "no_database")
  end
end

function format.note_customer()
  if redis.call("HSETNX", call.meta, "had_customers", 1) == 1 then
    format.set(format.get())
  end
end

return format
