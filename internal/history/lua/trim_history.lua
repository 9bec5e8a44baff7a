#!lua flags=allow-oom
-- Drops the oldest history, with the messages that only it still needed, until
-- what is left is young enough, small enough, and not yet in the database. What
-- has happened since a running export began is kept for it.
--
-- Input   {max_age, max_bytes}
-- Result  whether there is more to drop

local blobs = require("blobs")
local bulk = require("bulk")
local call = require("call")
local copied = require("copied")
local damage = require("damage")
local history = require("history")
local locks = require("locks")
local losses = require("losses")
local usage = require("usage")

local plugins = require("plugins.trimmed")

local ENTRIES_PER_READ = 8
local WORK_PER_RUN = 1000 -- an entry, a message and a kilobyte read are one unit each
local RECORDS, STATES = call.commits_to(call.key("records"), "hash"), call.commits_to(call.key("states"), "hash")

local ended = {} -- the ids of the messages to delete

call.on_commit("flush", function()
  bulk.write("HDEL", RECORDS, ended)
  bulk.write("HDEL", STATES, ended)
end)

-- Each of these returns the work it took.
local function delete(retired, is_copied)
  local id, blob = retired[1], retired[2]
  if type(id) ~= "string" then
    local work = 0
    for _, on_trimmed in ipairs(plugins) do
      work = work + on_trimmed(retired, is_copied)
    end
    return work
  end
  ended[#ended + 1] = id
  if blob and type(blob) == "string" then
    blobs.release(blob)
  end
  return 1
end

local function drop(entry, is_copied)
  local _, events, _, packed_retired, _, bytes = unpack(entry[2])
  local work = 1 + #events / 1024
  for _, retired in ipairs(damage.unpack(packed_retired, {}) or {}) do
    if type(retired) == "table" then
      work = work + delete(retired, is_copied)
    end
  end
  bytes = damage.is_count(tonumber(bytes)) and tonumber(bytes) or 0
  usage.add("history", -bytes)
  return work, bytes
end

-- Of the entries that go for lack of room: the time of the last, and what they held.
local cut, gap = nil, { events = 0 }

local function note_loss(entry, time)
  local events = call.has_database and #(damage.unpack(entry[2][2], {}) or {}) or 0
  cut = time
  if events > 0 then
    gap.events, gap.from, gap.to = gap.events + events, gap.from or time, time
  end
end

local function trim(bounds)
  local excess = usage.of("history") - bounds.max_bytes
  local export = locks.holder(locks.key("export"))
  local kept_from = export and history.time_of(export) or math.huge
  local mark = copied.mark()
  local length, work = redis.call("XLEN", history.key), 0

  while work < WORK_PER_RUN do
    local dropped = 0
    for _, entry in ipairs(redis.call("XRANGE", history.key, "-", "+", "COUNT", ENTRIES_PER_READ)) do
      local time = history.time_of(entry[1])
      local is_copied = copied.covers(mark, entry[1])
      if time >= kept_from or (not is_copied and excess <= 0 and time > call.now - bounds.max_age) then
        break
      end
      if not is_copied and time > call.now - bounds.max_age then
        note_loss(entry, time)
      end
      if call.has_database then
        history.note_trimmed(time, entry[2][2])
      end
      local effort, freed = drop(entry, is_copied)
      work, excess, dropped = work + effort, excess - freed, dropped + 1
    end
    if dropped > 0 then
      length = length - dropped
      call.write("XTRIM", history.key, "MAXLEN", length)
    end
    if dropped < ENTRIES_PER_READ then
      return false
    end
  end
  return true
end

return call.once(function(bounds)
  local more = trim(bounds)
  if gap.events > 0 then
    losses.note_gap(gap, bounds.max_age)
  elseif cut and not call.has_database then
    losses.note_cut(cut)
  end
  return more
end)
