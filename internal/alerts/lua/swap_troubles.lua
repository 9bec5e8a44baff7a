#!lua flags=allow-oom
-- Replaces what is firing, takes the incidents that went into it and publishes its
-- notices, unless another node has done so first. It runs in a full store too.
--
-- troubles       a hash of a version and a state, which scripts do not decode
-- troubles-open  exists while something is left to tell, for the scheduler's check
--
-- Input   {old_version, version, state, is_open, kept_for, taken, drafts}; taken has counts by key
-- Result  a rejection, or nil

local accept = require("accept")
local call = require("call")
local incidents = require("incidents")

local TROUBLES, OPEN = call.key("troubles"), call.key("troubles-open")

return call.once(function(input)
  local drafts = input.drafts or {}
  local rejection = (redis.call("HGET", TROUBLES, "version") or "") ~= input.old_version and "changed"
    or accept.rejection(drafts)
  if rejection then
    return rejection
  end
  call.write("HSET", TROUBLES, "version", input.version, "state", input.state)
  if input.is_open then
    call.write("SET", OPEN, 1)
    call.write("PERSIST", TROUBLES)
  else
    call.write("DEL", OPEN)
    call.write("PEXPIRE", TROUBLES, input.kept_for)
  end
  for key, count in pairs(input.taken) do
    incidents.take(key, count)
  end
  accept.all(drafts)
  return nil
end)
