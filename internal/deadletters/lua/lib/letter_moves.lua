-- What movers of dead letters share. Beside the fields that dead_letters.lua
-- describes, meta has
--
-- dead_passed  the last letter that has moved or been deferred
-- dead_epoch   how often the database has been given up for lost

local call = require("call")

return {
  -- Letters that are not to move yet, by when to ask again.
  deferred_key = call.key("deferred-letters"),
  -- Only spares other nodes the same work.
  lock_key = call.key("letter-mover"),
}
