#!lua flags=allow-oom
-- Moves messages whose timers have run out to the ready stream. Those that a client
-- fetches go straight to their lane, since no worker may have the capacity to read the stream.
--
-- Input   the most to move
-- Result  the milliseconds until the next timer, or nil if there is none

local bulk = require("bulk")
local call = require("call")
local due_times = require("due_times")
local fetchers = require("fetchers")
local lifecycle = require("lifecycle")
local locks = require("locks")
local messages = require("messages")
local ready = require("ready")
local timers = require("timers")

local MAX_RECORDS = 128 -- a record costs far more to move than an id

local function promote(id, message)
  if not (message and message.fetcher) then
    ready.push(id)
  elseif message.phase == "waiting" then
    due_times.place(message)
  elseif message.lease then
    lifecycle.lapse(message)
  end
end

return call.once(function(limit)
  if locks.holder(locks.key("import")) then
    return nil
  end

  -- Only its record says that a message is for a client to fetch.
  local reads_records = fetchers.any("is_in_use")
  local ids = bulk.due(timers.key, reads_records and math.min(limit, MAX_RECORDS) or limit)
  if reads_records then
    messages.load(ids)
  end
  for _, id in ipairs(ids) do
    promote(id, reads_records and messages.get(id))
  end
  if #ids > 0 then
    call.write("ZREMRANGEBYRANK", timers.key, 0, #ids - 1)
  end

  local next_due = bulk.first_score(timers.key)
  return next_due and next_due - call.now
end)
