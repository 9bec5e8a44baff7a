#!lua flags=allow-oom
-- Replaces a credential, unless any of the app's has changed since they were read.
--
-- credentials  a hash of them by name. Their version is in meta while there are any,
--              and every claim carries it.
--
-- Input   {name, new, old_version, new_version}; an empty value means none
-- Result  a rejection, or nil

local call = require("call")
local usage = require("usage")

local CREDENTIALS = call.key("credentials")

return call.once(function(input)
  if (redis.call("HGET", call.meta, "credentials_version") or "") ~= input.old_version then
    return "changed"
  end
  usage.set_config("credential:" .. input.name, #input.new)
  if input.new == "" then
    call.write("HDEL", CREDENTIALS, input.name)
  else
    call.write("HSET", CREDENTIALS, input.name, input.new)
  end
  if input.new_version == "" then
    call.write("HDEL", call.meta, "credentials_version")
  else
    call.write("HSET", call.meta, "credentials_version", input.new_version)
  end
  return nil
end)
