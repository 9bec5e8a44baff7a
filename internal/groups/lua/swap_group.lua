#!lua flags=allow-oom
-- Replaces a URL group, unless someone else has since it was read.
--
-- Input   {name, old, new, limit}; an empty value means no group
-- Result  a rejection, or nil

local call = require("call")
local usage = require("usage")

local GROUPS = call.key("groups")

return call.once(function(input)
  if (redis.call("HGET", GROUPS, input.name) or "") ~= input.old then
    return "changed"
  elseif input.old == "" and input.new ~= "" and redis.call("HLEN", GROUPS) >= input.limit then
    return "too-many-groups"
  end
  usage.set_config("group:" .. input.name, #input.new)
  if input.new == "" then
    call.write("HDEL", GROUPS, input.name)
  else
    call.write("HSET", GROUPS, input.name, input.new)
  end
  return nil
end)
