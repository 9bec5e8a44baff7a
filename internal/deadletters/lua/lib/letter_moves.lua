-- What movers of dead letters share. Beside the fields that dead_letters.lua
-- describes, meta has
--
-- dead_passed  the last letter that has moved
-- dead_epoch   how often the database has been given up for lost

local call = require("call")

return {
  -- Only spares other nodes the same work.
  lock_key = call.key("letter-mover"),
}
