#!lua flags=allow-oom
-- Accepts a page of a committed request, for its publisher. See lib/staging.lua.
--
-- Input   {id, number}
-- Result  {ids} | {rejection}

local call = require("call")
local staging = require("staging")

return call.once(function(input)
  local request = staging.get(input.id)
  if request.committed and request.taken == input.number - 1 then
    local ids = staging.accept(request)
    return ids and { ids = ids } or { rejection = "page-damaged" }
  end

  local key = staging.ids_key(request, input.number)
  local ids = redis.call("GET", key)
  if not ids then
    return { rejection = "pages-missing" }
  end
  call.write("PEXPIRE", key, 60000) -- a write, so that a WAIT covers the other node's too
  return { ids = cmsgpack.unpack(ids) }
end)
