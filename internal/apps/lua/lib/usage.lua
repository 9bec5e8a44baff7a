-- An estimate of the bytes an app holds, by kind: "pending", "dead" or "history".

local call = require("call")

local usage = {}
local changes = {}

function usage.add(kind, bytes)
  changes[kind] = (changes[kind] or 0) + bytes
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
