-- The app's running totals. They live in the store so that every node reports the
-- same ones, whichever did the work, and a restart loses none.
--
-- tally  a hash of counts by name. A histogram has the fields <name>:sum, in
--        milliseconds, and <name>:<n>, for values above 2^(n-1) and up to 2^n.

local call = require("call")

local TALLY = call.key("tally")

local tally = { key = TALLY }
local counts, histograms = {}, {}

function tally.add(name, change)
  counts[name] = (counts[name] or 0) + change
end

function tally.observe(name, ms)
  local histogram = histograms[name]
  if not histogram then
    histogram = { sum = 0 }
    histograms[name] = histogram
  end
  local _, bucket = math.frexp(ms > 1 and ms - 1 or 0)
  histogram[bucket], histogram.sum = (histogram[bucket] or 0) + 1, histogram.sum + ms
end

call.on_commit(function()
  for name, histogram in pairs(histograms) do
    for field, change in pairs(histogram) do
      counts[name .. ":" .. field] = change
    end
  end
  for name, change in pairs(counts) do
    if change ~= 0 then
      call.write("HINCRBY", TALLY, name, change)
    end
  end
end)

return tally
