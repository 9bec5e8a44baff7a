#!lua flags=allow-oom
-- Replaces an alert, unless someone else has since it was read.
--
-- Input   {name, old, new, limit}; an empty value means no alert
-- Result  a rejection, or nil

local call = require("call")
local notify = require("notify")
local usage = require("usage")

local ALERTS = call.key("alerts")

return call.once(function(input)
  if (redis.call("HGET", ALERTS, input.name) or "") ~= input.old then
    return "changed"
  elseif input.old == "" and input.new ~= "" and redis.call("HLEN", ALERTS) >= input.limit then
    return "too-many-alerts"
  end
  usage.set_config("alert:" .. input.name, #input.new)
  if input.new == "" then
    call.write("HDEL", ALERTS, input.name)
  else
    call.write("HSET", ALERTS, input.name, input.new)
    notify("trouble") -- so that it hears what is firing
  end
  return nil
end)
