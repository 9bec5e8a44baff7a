-- The ready stream: ids of messages whose time has come, oldest first. A
-- cancelled message's id stays until a claim reaches it and passes over it.
--
-- This script's arrivals count as the stream's tail, so one that is claimed in the
-- same script is never written.

local call = require("call")
local notify = require("notify")

local READY = call.commits_to(call.key("ready"), "stream")

local ready = {}
local arrivals, arrivals_taken = {}, 0
local stored
local is_shortened = false

local function stored_count()
  stored = stored or redis.call("XLEN", READY)
  return stored
end

function ready.length()
  return stored_count() + #arrivals - arrivals_taken
end

function ready.push(id)
  arrivals[#arrivals + 1] = id
end

-- Returns up to limit ids from the front, without removing them.
function ready.peek(limit)
  local ids = {}
  if stored_count() > 0 then
    for i, entry in ipairs(redis.call("XRANGE", READY, "-", "+", "COUNT", limit)) do
      ids[i] = entry[2][2]
    end
  end
  for i = arrivals_taken + 1, math.min(#arrivals, arrivals_taken + limit - #ids) do
    ids[#ids + 1] = arrivals[i]
  end
  return ids
end

-- Removes count ids from the front. Nothing may peek after it.
function ready.drop(count)
  local from_stream = math.min(count, stored_count())
  if from_stream > 0 then
    stored, is_shortened = stored - from_stream, true
  end
  arrivals_taken = arrivals_taken + count - from_stream
end

-- Returns a time at or before which the first id arrived.
function ready.since()
  local first = redis.call("XRANGE", READY, "-", "+", "COUNT", 1)[1]
  return first and tonumber(first[1]:match("^%d+")) or call.now
end

call.on_commit("state", function()
  if is_shortened then
    call.write("XTRIM", READY, "MAXLEN", stored)
  end
  -- Workers sleep only after finding the stream empty.
  if #arrivals > arrivals_taken and stored_count() == 0 then
    notify("ready")
  end
  for i = arrivals_taken + 1, #arrivals do
    call.write("XADD", READY, "*", "id", arrivals[i])
  end
end)

return ready
