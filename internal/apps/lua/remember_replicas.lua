#!lua flags=allow-oom
-- Remembers that the app's primary has had replicas, or forgets it.
--
-- Input   true to remember, false to forget

local call = require("call")

return call.once(function(had_replicas)
  if had_replicas then
    call.write("HSET", call.meta, "had_replicas", 1)
  else
    call.write("HDEL", call.meta, "had_replicas")
  end
  return true
end)
