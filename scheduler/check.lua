#!lua flags=no-writes
-- Reads what an app holds, and when it next has each kind of work. It runs for idle
-- apps too, so it loads no modules, and leaves every decision to the jobs.
--
-- Result  the fields of appCheck in sweep.go. Times are in milliseconds, and absent
--         if there is no such work. A damaged key is due, so that its job reports it.

local prefix = KEYS[1]:sub(1, -#"meta" - 1)
local clock = redis.call("TIME")
local LONG_AGO = 1

local function first_score(name)
  local found = redis.pcall("ZRANGE", prefix .. name, "0", "0", "WITHSCORES")
  local score = found.err and LONG_AGO or tonumber(found[2])
  return score and math.floor(math.min(math.max(score, LONG_AGO), 2 ^ 52))
end

local function first_entry(name)
  local found = redis.pcall("XRANGE", prefix .. name, "-", "+", "COUNT", "1")
  return found.err and LONG_AGO or found[1] and math.max(tonumber(found[1][1]:match("^%d+")), LONG_AGO)
end

local function count(text)
  return text and tonumber(text:match("^-?%d+$") or "") or nil
end

local meta = redis.pcall("HMGET", KEYS[1], "format", "had_replicas",
  "pending_bytes", "dead_bytes", "history_bytes", "topics_bytes", "values_bytes", "config_bytes",
  "dead_moved", "webhook-dead_moved", "no_database")

local function letters(kind, moved)
  return {
    oldest = first_entry(kind .. "dead"),
    moved = count(moved),
    tombstones = redis.call("EXISTS", prefix .. kind .. "tombstones", prefix .. kind .. "spent-tombstones") > 0 or nil,
    kind = kind,
  }
end

return cmsgpack.pack({
  now = clock[1] * 1000 + math.floor(clock[2] / 1000),
  format = meta[1] == "2" and meta[11] and 1 or count(meta[1]), -- as the module "format" reads it
  had_replicas = meta[2] and true or nil,
  pending_bytes = count(meta[3]),
  dead_bytes = count(meta[4]),
  history_bytes = count(meta[5]),
  topics_bytes = count(meta[6]),
  values_bytes = count(meta[7]),
  config_bytes = count(meta[8]),
  claim = first_entry("ready") and LONG_AGO or first_score("lane-visits"),
  timer = first_score("timers"),
  tick = first_score("ticks"),
  lease = first_score("leases"),
  staged = first_score("staged"),
  history = first_entry("history"),
  letters = { letters("", meta[9]), letters("webhook-", meta[10]) },
  task = first_score("webhook-task-times"),
  erasure = first_score("webhook-erasures"),
  run_move = first_score("moving-runs"),
  idle_lane = first_score("idle-lanes"),
  topics = redis.call("EXISTS", prefix .. "topics") == 1 or nil,
  trouble = redis.call("EXISTS", prefix .. "incidents", prefix .. "troubles-open", prefix .. "failing",
    prefix .. "lane-heads") > 0 or nil,
  values = redis.call("EXISTS", prefix .. "kv-index") == 1 or nil,
})
