#!lua flags=allow-oom
-- Uploads a blob although Redis is full. A callback's body must be stored for
-- its message to finish, and finishing messages is what frees memory.
--
-- Input   {id, body, lifetime}
-- Result  nil

local call = require("call")

return call.once(function(blob)
  call.write("SET", call.key("blob:" .. blob.id), blob.body, "PX", blob.lifetime)
  return nil
end)
