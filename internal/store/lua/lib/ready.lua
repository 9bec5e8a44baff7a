-- The ready stream: ids of messages whose time has come, oldest first. A
-- cancelled message's id stays until a claim reaches it and passes over it.

local call = require("call")
local notify = require("notify")

local READY = call.key("ready")

local ready = {}
local arrivals = {}
local length

-- Returns the stream's length, without this run's arrivals.
function ready.length()
  length = length or redis.call("XLEN", READY)
  return length
end

function ready.push(id)
  arrivals[#arrivals + 1] = id
end

-- Returns up to limit ids from the front, without removing them.
function ready.peek(limit)
  local ids = {}
  for i, entry in ipairs(redis.call("XRANGE", READY, "-", "+", "COUNT", limit)) do
    ids[i] = entry[2][2]
  end
  return ids
end

-- Removes count ids from the front.
function ready.drop(count)
  if count > 0 then
    length = ready.length() - count
    call.write("XTRIM", READY, "MAXLEN", length)
  end
end

call.on_commit(function()
  -- Workers sleep only after finding the stream empty.
  if #arrivals > 0 and ready.length() == 0 then
    notify("ready")
  end
  for _, id in ipairs(arrivals) do
    call.write("XADD", READY, "*", "id", id)
  end
end)

return ready
