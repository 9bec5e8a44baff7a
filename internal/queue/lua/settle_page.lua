#!lua flags=allow-oom
-- Accepts the next page of a big request in its publisher's place, or discards it if
-- the request has not been committed. See lib/staging.lua.
--
-- Input   {id, only_committed}
-- Result  {more, is_damaged}

local call = require("call")
local staging = require("staging")

local IDS_LIFETIME_MS = 60000

return call.once(function(input)
  local request = staging.get(input.id)
  local ids
  if request.committed then
    ids = staging.accept(request)
  elseif input.only_committed then
    return { more = false }
  else
    staging.take(request)
  end
  if ids then -- for a publisher that is only slow
    call.write("SET", staging.ids_key(request, request.taken), cmsgpack.pack(ids), "PX", IDS_LIFETIME_MS)
  end
  return { more = request.taken < request.pages, is_damaged = ids == false }
end)
