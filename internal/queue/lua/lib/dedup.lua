-- Deduplication keys. Each is {key, scope, window}, and remembers for its window
-- the id of the first message that had it in each scope.

local call = require("call")

local dedup = {}

local function key_of(wanted)
  return call.key("dedup:" .. wanted.key)
end

-- Returns the id of the first message with this key, or false.
function dedup.first(wanted)
  return redis.call("HGET", key_of(wanted), wanted.scope)
end

-- Returns the id of the first message with this key, or notes that it is id.
function dedup.note(id, wanted)
  local key = key_of(wanted)
  if call.write("HSETNX", key, wanted.scope, id) == 0 then
    return dedup.first(wanted)
  end
  call.write("PEXPIRE", key, wanted.window, "NX")
  return nil
end

return dedup
