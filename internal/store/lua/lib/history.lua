-- The history: a stream with one entry for each run of a script.
--
-- events   {message id, state, previous entry, response, next attempt} each.
--          Following "previous entry" finds a message's past without a scan.
-- retired  {message id, blob} for messages that only the history still needs,
--          and {run = key} for workflow runs. They go when this entry is trimmed.
-- bytes    what trimming this entry frees

local call = require("call")
local usage = require("usage")

local ENTRY_OVERHEAD_BYTES = 40

local history = { key = call.commits_to(call.key("history"), "stream") }

local events, retired, retired_bytes = {}, {}, 0
local entry_id

function history.log(message, state, response, next_attempt)
  events[#events + 1] = { message.id, state, message.last_entry or "", response or "", next_attempt or 0 }
  message.logged = true
end

function history.time_of(entry)
  return tonumber(entry:match("^%d+"))
end

-- Returns whether nothing that has happened since a time has been trimmed.
function history.reaches(time)
  local first = redis.call("XRANGE", history.key, "-", "+", "COUNT", 1)[1]
  return first ~= nil and history.time_of(first[1]) < time
end

function history.retire(message)
  retired[#retired + 1] = { message.id, message.route.blob }
  retired_bytes = retired_bytes + message.bytes
end

function history.retire_run(run)
  retired[#retired + 1] = { run = run.key }
  retired_bytes = retired_bytes + run.bytes
end

-- Writes this run's entry, if there is anything to say, and returns its id.
function history.seal()
  if not entry_id and #events + #retired > 0 then
    local packed_events, packed_retired = cmsgpack.pack(events), cmsgpack.pack(retired)
    local bytes = ENTRY_OVERHEAD_BYTES + #packed_events + #packed_retired + retired_bytes
    entry_id = call.append(history.key, "events", packed_events, "retired", packed_retired, "bytes", bytes)
    usage.add("history", bytes)
  end
  return entry_id
end

call.on_commit(history.seal)

return history
