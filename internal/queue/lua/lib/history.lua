-- The history: a stream with one entry for each call of a script.
--
-- events   {message id, state, previous entry, response, next attempt} each.
--          Following "previous entry" finds a message's past without a scan.
-- retired  {message id, blob} for messages that only the history still needs,
--          and whatever other subjects retire. They go when this entry is trimmed.
-- bytes    what trimming this entry frees

local call = require("call")
local usage = require("usage")

local ENTRY_OVERHEAD_BYTES = 40

local history = { key = call.commits_to(call.key("history"), "stream") }

local retired, retired_bytes = {}, 0
local has_noted_trim = false

-- Events are packed in three pieces each: the start of an array and of its first string, the id,
-- and the rest. Only the id differs for messages that move together, so the others are reused.
local pieces, piece_count, starts, last = { "" }, 1, {}, {}

local function start_of(id)
  starts[#id] = "\149" .. cmsgpack.pack(id):sub(1, -#id - 1) -- 149 begins an array of five
  return starts[#id]
end

function history.log(message, state, response, next_attempt)
  local id, previous = message.id, message.last_entry
  if state ~= last.state or previous ~= last.previous or response ~= last.response or next_attempt ~= last.next then
    last.state, last.previous, last.response, last.next = state, previous, response, next_attempt
    last.packed = cmsgpack.pack(state, previous or "", response or "", next_attempt or 0)
  end
  local count = piece_count
  pieces[count + 1], pieces[count + 2], pieces[count + 3] = starts[#id] or start_of(id), id, last.packed
  piece_count, message.logged = count + 3, true
end

local function pack_events()
  pieces[1] = struct.pack(">BI4", 221, (piece_count - 1) / 3) -- 221 begins an array of any length
  return table.concat(pieces)
end

function history.time_of(entry)
  return tonumber(entry:match("^%d+"))
end

-- Returns whether no cancellation since a time has been trimmed. With a database the
-- history is trimmed within seconds, so trimming notes the time of the last.
function history.has_cancellations_since(time)
  local first = redis.call("XRANGE", history.key, "-", "+", "COUNT", 1)[1]
  local trimmed = call.has_database and tonumber(redis.call("HGET", call.meta, "cancellation_trimmed"))
  return (first ~= nil and history.time_of(first[1]) < time) or (trimmed and trimmed < time)
end

-- Takes the time and the packed events of an entry that is being trimmed. The first
-- counts as a cancellation, as nothing is known of those before it.
function history.note_trimmed(time, packed_events)
  if packed_events:find("CANCELED", 1, true) then
    call.write("HSET", call.meta, "cancellation_trimmed", time)
  elseif not has_noted_trim then
    call.write("HSETNX", call.meta, "cancellation_trimmed", time)
  end
  has_noted_trim = true
end

function history.retire(message)
  retired[#retired + 1] = { message.id, message.route.blob }
  retired_bytes = retired_bytes + message.bytes
end

-- Keeps something of a subject's for as long as this entry. item is a table with
-- named fields, which that subject's "trimmed" plugin will be given.
function history.retire_other(item, bytes)
  retired[#retired + 1] = item
  retired_bytes = retired_bytes + bytes
end

-- Sets history.entry to the id of this script's entry, if there is anything to say.
call.on_commit("log", function()
  if piece_count > 1 or #retired > 0 then
    local packed_events, packed_retired = pack_events(), cmsgpack.pack(retired)
    local bytes = ENTRY_OVERHEAD_BYTES + #packed_events + #packed_retired + retired_bytes
    history.entry = call.append(history.key, "events", packed_events, "retired", packed_retired, "bytes", bytes)
    usage.add("history", bytes)
  end
end)

return history
