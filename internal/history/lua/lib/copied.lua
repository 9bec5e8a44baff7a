-- The mark: the last entry of the history that the database is known to have.

local call = require("call")
local damage = require("damage")

local FIELD = "history_copied"

local copied = {}

function copied.mark()
  local mark = redis.call("HGET", call.meta, FIELD)
  return damage.is_entry_id(mark) and mark or "0-0"
end

function copied.set_mark(entry)
  call.write("HSET", call.meta, FIELD, entry)
end

-- Returns whether an entry is at a mark or before it.
function copied.covers(mark, entry)
  local mark_time, mark_sequence = mark:match("^(%d+)%-(%d+)$")
  local time, sequence = entry:match("^(%d+)%-(%d+)$")
  if time ~= mark_time then
    return tonumber(time) < tonumber(mark_time)
  end
  return tonumber(sequence) <= tonumber(mark_sequence)
end

return copied
