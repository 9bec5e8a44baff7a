#!lua flags=allow-oom
-- Replaces an event type, unless someone else has since it was read.
--
-- Input   {name, old, new, limit}; old and new are {type, schemas}, empty for no type
-- Result  a rejection, or nil

local call = require("call")
local usage = require("usage")

local HASHES = { type = call.key("event-types"), schemas = call.key("event-schemas") }

return call.once(function(input)
  for part, hash in pairs(HASHES) do
    if (redis.call("HGET", hash, input.name) or "") ~= input.old[part] then
      return "changed"
    end
  end
  if input.old.type == "" and redis.call("HLEN", HASHES.type) >= input.limit then
    return "too-many-event-types"
  end
  usage.set_config("event-type:" .. input.name, #input.new.type + #input.new.schemas)
  for part, hash in pairs(HASHES) do
    if input.new.type == "" then
      call.write("HDEL", hash, input.name)
    else
      call.write("HSET", hash, input.name, input.new[part])
    end
  end
  return nil
end)
