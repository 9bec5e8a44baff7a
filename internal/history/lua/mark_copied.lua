#!lua flags=allow-oom
-- Notes how far the database has the history, which lets that much be trimmed.
--
-- The database names its last entry with a digest. If the stream has that very entry,
-- all before it are those that were copied. If not, the store has lost writes since,
-- and may have given their ids to other entries. The stream is then moved past that id,
-- and the caller must copy what it has up to there before it says "reconciled".
--
-- Input   {entry, digest, reconciled}
-- Result  whether the store's mark is now at that entry or later

local call = require("call")
local copied = require("copied")
local history = require("history")

return call.once(function(position)
  if copied.covers(copied.mark(), position.entry) then
    return true
  end
  local entry = redis.call("XRANGE", history.key, position.entry, position.entry)[1]
  if position.reconciled or (entry and redis.sha1hex(entry[2][2]) == position.digest) then
    copied.set_mark(position.entry)
    return true
  end
  local nothing = cmsgpack.pack({})
  -- This fails if the stream is past that id already.
  redis.pcall("XADD", history.key, position.entry, "events", nothing, "retired", nothing, "bytes", 0)
  return false
end)
