-- An estimate of the bytes an app holds, by kind: "pending", "dead", "history" or "config".
--
-- config-sizes  a hash of what each schedule and URL group has added to "config"

local call = require("call")

local usage = {}
local changes = {}

function usage.add(kind, bytes)
  changes[kind] = (changes[kind] or 0) + bytes
end

-- Counts a schedule or a URL group at its new size, which is zero once it is gone. It
-- takes back only what was added, so one that was never counted leaves no debt.
function usage.set_config(name, bytes)
  local sizes = call.key("config-sizes")
  usage.add("config", bytes - (tonumber(redis.call("HGET", sizes, name)) or 0))
  if bytes > 0 then
    call.write("HSET", sizes, name, bytes)
  else
    redis.call("HDEL", sizes, name)
  end
end

function usage.of(kind)
  return (tonumber(redis.call("HGET", call.meta, kind .. "_bytes")) or 0) + (changes[kind] or 0)
end

call.on_commit("totals", function()
  for kind, bytes in pairs(changes) do
    if bytes ~= 0 then
      call.count(call.meta, kind .. "_bytes", bytes)
    end
  end
end)

return usage
