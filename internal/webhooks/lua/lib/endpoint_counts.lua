-- What has become of each endpoint's deliveries and attempts, by the hour. A delivery
-- counts in the hour in which its webhook was sent, and an attempt in its own.
--
-- endpoint-counts:<endpoint>:<week>  a hash of the week's hours to their NAMES' counts,
--                                    which expires once none of them can be asked for

local call = require("call")
local damage = require("damage")

local HOUR_MS = 60 * 60 * 1000
local WEEK, KEPT = 7 * 24, 28 * 24 -- in hours
local NAMES = { "success", "fail", "canceled", "attempt_success", "attempt_fail", "attempt_canceled" }

local endpoint_counts = {}
local changes = {} -- by endpoint, hour and name

local function hour_of(time)
  return math.floor(time / HOUR_MS)
end

local this_hour = hour_of(call.now)

local function key_of(endpoint, week)
  return call.key(string.format("endpoint-counts:%s:%d", endpoint, week))
end

-- Returns the counts in the order of NAMES. What is missing or damaged is zero.
local function decode(packed)
  local counts = type(packed) == "string" and { select(2, pcall(cmsgpack.unpack, packed)) } or {}
  for i = 1, #NAMES do
    counts[i] = damage.is_count(counts[i]) and counts[i] or 0
  end
  return counts
end

local function table_in(parent, key)
  parent[key] = parent[key] or {}
  return parent[key]
end

function endpoint_counts.add(endpoint, time, name, change)
  local hour = table_in(table_in(changes, endpoint), hour_of(time))
  hour[name] = (hour[name] or 0) + change
end

-- Returns the totals by name from the hour of since to that of till, and whether
-- the present hour is among those.
function endpoint_counts.sum(endpoint, since, till)
  local last = math.min(hour_of(till or call.now), this_hour)
  local first = math.max(hour_of(since or 0), this_hour - KEPT)
  local totals = {}
  for _, name in ipairs(NAMES) do
    totals[name] = 0
  end
  if (since or 0) > call.now then
    return totals, false
  end
  for week = math.floor(first / WEEK), math.floor(last / WEEK) do
    local found = redis.call("HGETALL", key_of(endpoint, week))
    for i = 1, #found, 2 do
      local hour = week * WEEK + (tonumber(found[i]) or math.huge)
      if first <= hour and hour <= last then
        for j, count in ipairs(decode(found[i + 1])) do
          totals[NAMES[j]] = totals[NAMES[j]] + count
        end
      end
    end
  end
  return totals, last == this_hour
end

function endpoint_counts.forget(endpoint)
  for week = math.floor((this_hour - KEPT) / WEEK), math.floor(this_hour / WEEK) do
    call.write("UNLINK", key_of(endpoint, week))
  end
end

-- A count is not worth failing a commit for.
local function write(endpoint, hour, change)
  local week = math.floor(hour / WEEK)
  local key, field = key_of(endpoint, week), hour % WEEK
  local packed = redis.pcall("HGET", key, field)
  local counts = decode(packed)
  for i, name in ipairs(NAMES) do
    counts[i] = math.max(counts[i] + (change[name] or 0), 0)
  end
  redis.pcall("HSET", key, field, cmsgpack.pack(unpack(counts, 1, #NAMES)))
  if not packed then
    call.write("PEXPIREAT", key, ((week + 1) * WEEK + KEPT) * HOUR_MS)
  end
end

call.on_commit("totals", function()
  for endpoint, hours in pairs(changes) do
    for hour, change in pairs(hours) do
      write(endpoint, math.min(hour, this_hour), change) -- a node's clock may be ahead
    end
  end
end)

return endpoint_counts
