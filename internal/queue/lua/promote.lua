#!lua flags=allow-oom
-- Makes messages ready whose timers have run out. Those that a client fetches go
-- straight to their lane, since no worker may have the capacity to read the stream.
-- A claim follows; see lib/claiming.lua.
--
-- Items   [the most to move]
-- Results [the microseconds until the next timer], or none if there is no timer

local bulk = require("bulk")
local call = require("call")
local claiming = require("claiming")
local due_times = require("due_times")
local fetchers = require("fetchers")
local lifecycle = require("lifecycle")
local locks = require("locks")
local messages = require("messages")
local ready = require("ready")
local timers = require("timers")

local MAX_RECORDS = 128 -- a record costs far more to move than an id
local MAX_WAIT_MS = 24 * 3600 * 1000

local function promote(id, message)
  if not (message and message.fetcher) then
    ready.push(id)
  elseif message.phase == "waiting" then
    due_times.place(message)
  elseif message.lease then
    lifecycle.lapse(message)
  end
end

-- call.now is rounded down, and a wait from then would end up to a millisecond late.
local function microseconds_until(due)
  local clock = redis.call("TIME")
  return math.max(math.ceil(math.min(due - clock[1] * 1000, MAX_WAIT_MS) * 1000 - clock[2]), 0)
end

return claiming.after(function(limits)
  if locks.holder(locks.key("import")) then
    return {}
  end

  -- Only its record says that a message is for a client to fetch.
  local reads_records = fetchers.any("is_in_use")
  local ids = bulk.due(timers.key, reads_records and math.min(limits[1], MAX_RECORDS) or limits[1])
  if reads_records then
    messages.load(ids)
  end
  for _, id in ipairs(ids) do
    promote(id, reads_records and messages.get(id))
  end
  if #ids > 0 then
    -- Not before the commit, as the claim could still fail, but before new timers are set.
    call.on_commit("log", function()
      call.write("ZREMRANGEBYRANK", timers.key, 0, #ids - 1)
    end)
  end

  local next_due = tonumber(redis.call("ZRANGE", timers.key, #ids, #ids, "WITHSCORES")[2])
  return { next_due and microseconds_until(next_due) }
end)
