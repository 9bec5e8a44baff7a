#!lua flags=allow-oom
-- Gives an app its format version and keys, unless it has them.
--
-- Input   {keys = {jwt, webhook, redaction}, replicas, incarnation, format, database_name}.
--         A lower format is raised. replicas is true to
--         remember that the app's primary has had replicas, false to forget it, or absent.
-- Result  {format, had_replicas, created, database_name}, or {occupant}: the incarnation that
--         is being deleted here, or another whose data is here

local call = require("call")
local format = require("format")
local keys = require("keys")

local input = cmsgpack.unpack(ARGV[1])
local sealed = redis.call("GET", call.key("deleted"))
local owner = input.incarnation and redis.call("HGET", call.meta, "incarnation")
if sealed or (owner and owner ~= input.incarnation) then
  return cmsgpack.pack({ occupant = sealed or owner })
elseif input.incarnation then
  redis.call("HSETNX", call.meta, "incarnation", input.incarnation)
end
keys.write_all("HSETNX", input.keys)
local created = redis.call("HSETNX", call.meta, "format", input.format) == 1
if input.format == constants.FORMAT_WITH_DATABASE then
  local incarnation = redis.call("HGET", call.meta, "incarnation")
  if format.get() == call.FORMAT then
    format.set(input.format)
  end
  local name = call.meta:match("{(.-)}") .. (incarnation and "/" .. incarnation or "")
  redis.call("HSETNX", call.meta, "database_name", input.database_name or name)
end
if input.replicas then
  redis.call("HSETNX", call.meta, "had_replicas", 1)
elseif input.replicas == false then
  redis.call("HDEL", call.meta, "had_replicas")
end
local found = redis.call("HMGET", call.meta, "had_replicas", "database_name")
return cmsgpack.pack({
  format = format.get(),
  had_replicas = found[1] ~= false,
  created = created,
  database_name = found[2] or nil,
})
