-- The audit log, in the server's keyspace. An entry is never changed once it is appended.
--
--   audit               stream: every entry, in the field "entry"
--   audit:of:<app>      stream: the ids of one app's entries, with their "action"
--   audit:since:<app>   when the app that has this name began
--   audit:spent:<payer> hash: today's entries, in all and by token and action
--   audit:restored      sorted set: the backups' entries that had to be given new ids
--   audit:folds         sorted set: each open fold, by the end of its period
--   audit:folded:<app>  hash: an app's open folds, each an entry that is still counting

local call = require("call")

local DAY_MS = 86400000
local CLOSED_AT_ONCE = 128

local audit = {}
local log, folds = call.key("audit"), call.key("audit:folds")

local function index(id, entry, limits)
  local key = call.key("audit:of:" .. entry.app)
  -- It refuses only if the log was lost without it, or the key is damaged.
  if type(redis.pcall("XADD", key, id, "action", entry.action)) ~= "string" then
    redis.call("UNLINK", key)
    redis.call("XADD", key, id, "action", entry.action)
  end
  redis.call("XTRIM", key, "MINID", "~", call.now - limits.retention)
  redis.call("PEXPIRE", key, limits.retention)
end

function audit.append(entry, limits)
  index(call.append(log, "entry", cmsgpack.pack(entry)), entry, limits)
end

-- Adds an entry from a backup, once. It keeps its id unless the log has a later one.
function audit.restore(id, entry, limits)
  local restored = call.key("audit:restored")
  if #redis.call("XRANGE", log, id, id) > 0 or redis.call("ZSCORE", restored, id) then
    return
  end
  if type(redis.pcall("XADD", log, id, "entry", cmsgpack.pack(entry))) == "string" then
    index(id, entry, limits)
  else
    audit.append(entry, limits)
    redis.call("ZADD", restored, 0, id)
    redis.call("PEXPIRE", restored, limits.retention)
  end
end

-- Keeps the app of this name from reading what was recorded before time.
function audit.hide_before(app, time, limits)
  local since = call.key("audit:since:" .. app)
  redis.call("SET", since, math.max(time, tonumber(redis.call("GET", since)) or 0), "PX", limits.retention)
end

-- Appends the folds whose period is over, and drops what is past its retention.
-- A fold's id is the end of its period, so that a search by time finds it.
function audit.settle(limits)
  local due = redis.call("ZRANGE", folds, "-inf", call.now, "BYSCORE", "LIMIT", 0, CLOSED_AT_ONCE, "WITHSCORES")
  for i = 1, #due, 2 do
    local key = call.key("audit:folded:" .. due[i]:match("^[^ ]*"))
    local packed = redis.call("HGET", key, due[i])
    if packed then
      local id = redis.pcall("XADD", log, due[i + 1] .. "-*", "entry", packed)
      index(type(id) == "string" and id or call.append(log, "entry", packed), cmsgpack.unpack(packed), limits)
    end
    redis.call("HDEL", key, due[i])
    redis.call("ZREM", folds, due[i])
  end
  redis.call("XTRIM", log, "MINID", "~", call.now - limits.retention)
end

-- Counts an entry against today's allowance, and reports whether it is a repeat past that.
function audit.spend(entry, payer, allowance, limits)
  local key, kind = call.key("audit:spent:" .. payer), entry.token_id .. " " .. entry.action
  call.count(key, "all", 1)
  call.count(key, kind, 1)
  redis.call("PEXPIREAT", key, call.now - call.now % DAY_MS + DAY_MS)
  local spent = redis.call("HMGET", key, "all", kind)
  return (tonumber(spent[1]) or 0) > allowance and (tonumber(spent[2]) or 0) > limits.firsts
end

function audit.renew_allowance(payer)
  redis.call("UNLINK", call.key("audit:spent:" .. payer))
end

function audit.fold(entry, limits)
  local ends = call.now - call.now % limits.period + limits.period
  local key = call.key("audit:folded:" .. entry.app)
  local name = table.concat({ entry.app, entry.token_id, entry.action, ends }, " ")
  local packed = redis.call("HGET", key, name)
  local fold = packed and cmsgpack.unpack(packed) or entry
  if packed and entry.count then
    fold.count = (fold.count or 0) + entry.count
  end
  fold.repeats, fold["until"] = (fold.repeats or 0) + 1, math.max(entry.at, fold["until"] or 0)
  fold.unconfirmed = fold.unconfirmed or entry.unconfirmed
  redis.call("HSET", key, name, cmsgpack.pack(fold))
  redis.call("ZADD", folds, ends, name)
end

return audit
