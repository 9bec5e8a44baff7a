-- What the history has lost for lack of room, as fields of meta.
--
-- history_cut                   the time up to which the oldest history has given way
-- dropped_events                all that ever left the store before the database had them
-- gap_events, gap_from, gap_to  the latest of those, until they would have expired anyway

local call = require("call")

local losses = {}

local function read(field)
  return tonumber(redis.call("HGET", call.meta, field)) or 0
end

local function set(field, number)
  call.write("HSET", call.meta, field, string.format("%.0f", number))
end

function losses.note_cut(time)
  set("history_cut", math.max(read("history_cut"), time))
end

-- gap is {events, from, to}.
function losses.note_gap(gap, max_age)
  local is_new = read("gap_events") == 0 or read("gap_to") <= call.now - max_age
  set("gap_events", gap.events + (is_new and 0 or read("gap_events")))
  set("gap_from", is_new and gap.from or read("gap_from"))
  set("gap_to", gap.to)
  set("dropped_events", gap.events + read("dropped_events"))
end

return losses
