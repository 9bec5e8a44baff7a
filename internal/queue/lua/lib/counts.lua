-- The app's running totals. They live in the store so that every node reports the
-- same ones, whichever did the work, and a restart loses none.
--
-- tally    a hash of counts by name. A histogram has the fields <name>:sum, in
--          milliseconds, and <name>:<n>, for values above 2^(n-1) and up to 2^n.
-- tallies  a stream of what that held as each minute began, for a day. A minute
--          in which nothing was counted has no entry.

local call = require("call")

local TOTALS = call.commits_to(call.key("tally"), "hash")
local SNAPSHOTS = call.key("tallies")
local MINUTE_MS = 60 * 1000
local KEPT_MS = 25 * 60 * MINUTE_MS

local counts = { key = TOTALS }
local changes, histograms = {}, {}

function counts.add(name, change)
  changes[name] = (changes[name] or 0) + change
end

function counts.observe(name, ms)
  local histogram = histograms[name]
  if not histogram then
    histogram = { sum = 0 }
    histograms[name] = histogram
  end
  local bucket = ms > 1 and select(2, math.frexp(ms - 1)) or 0
  histogram[bucket], histogram.sum = (histogram[bucket] or 0) + 1, histogram.sum + ms
end

local function snapshot_if_new_minute()
  local minute = call.now - call.now % MINUTE_MS
  if minute > (tonumber(redis.call("HGET", TOTALS, "minute")) or 0) then
    local totals = cmsgpack.pack(redis.call("HGETALL", TOTALS))
    -- A snapshot is not worth failing a commit for.
    redis.pcall("XADD", SNAPSHOTS, "MINID", minute - KEPT_MS, minute .. "-*", "tally", totals)
    call.write("PEXPIRE", SNAPSHOTS, KEPT_MS)
    call.write("HSET", TOTALS, "minute", minute)
  end
end

call.on_commit("totals", function()
  for name, histogram in pairs(histograms) do
    for field, change in pairs(histogram) do
      changes[name .. ":" .. field] = change
    end
  end
  if next(changes) then
    snapshot_if_new_minute()
  end
  for name, change in pairs(changes) do
    if change ~= 0 then
      call.count(TOTALS, name, change)
    end
  end
end)

return counts
