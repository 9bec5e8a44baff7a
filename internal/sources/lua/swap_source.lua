#!lua flags=allow-oom
-- Replaces a source, unless someone else has since it was read.
--
-- sources      a hash of each source, by name
-- source-keys  a hash of each source's name, by the digest of its URL's key
--
-- Input   {name, old, new, old_key, new_key}; an empty old or new means no source
-- Result  a rejection, or nil

local call = require("call")
local source_activity = require("source_activity")
local usage = require("usage")

local SOURCES, NAMES = call.key("sources"), call.key("source-keys")

return call.once(function(input)
  if (redis.call("HGET", SOURCES, input.name) or "") ~= input.old then
    return "changed"
  elseif input.old == "" and input.new ~= "" and redis.call("HLEN", SOURCES) >= constants.MAX_SOURCES then
    return "too-many-sources"
  end
  usage.set_config("source:" .. input.name, #input.new)
  if input.new ~= "" then
    call.write("HSET", NAMES, input.new_key, input.name)
    call.write("HSET", SOURCES, input.name, input.new)
    source_activity.clear_failures(input.name)
  else
    source_activity.delete(input.name)
    call.write("HDEL", SOURCES, input.name)
  end
  if input.old_key and input.old_key ~= input.new_key then
    call.write("HDEL", NAMES, input.old_key)
  end
  return nil
end)
