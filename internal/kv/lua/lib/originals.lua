-- While an export reads the durable keys, a key is copied before its first change.
-- The export takes that original, so nothing can move from a key that it has yet to
-- read to one that it has read.
--
-- kv-export           a hash: holder, the export's lock token; room, the bytes that may
--                     still be copied, until copying ends; uncopied, a key that
--                     something was moved to or from when there was no room
-- kv-originals        a hash of the originals' bytes by name, with 0 for a key that
--                     needs none: it is new, or has been read since it was recreated
-- kv-original:<name>  an original
-- kv-export-refused   a set of the keys that changed when there was no room for a copy
-- kv-export-recreated those of them that were removed and then written, so that the
--                     scan may have missed them

local call = require("call")
local locks = require("locks")
local measure = require("measure")

local EXPORT, SIZES = call.key("kv-export"), call.key("kv-originals")
local REFUSED, RECREATED = call.key("kv-export-refused"), call.key("kv-export-recreated")
local KEY_OVERHEAD_BYTES = constants.KEY_OVERHEAD_BYTES

-- A copy of a large key holds Redis up, so it waits for a command other than these.
local LARGE_BYTES = 8 * 1024 * 1024
local KEEPS_MEMBERS = {
  HSET = true, HMSET = true, HSETNX = true, HINCRBY = true, HINCRBYFLOAT = true,
  SADD = true, ZADD = true, ZINCRBY = true, GEOADD = true,
}

-- These write several keys, but take nothing from any.
local ONLY_SETS = { MSET = true, MSETNX = true }

local originals = {}

local prefix_length = #call.key("kv:")

function originals.belong_to(token)
  return locks.holder(locks.key("export")) == token
end

local function is_running()
  local holder = redis.call("HGET", EXPORT, "holder")
  return holder and originals.belong_to(holder)
end

function originals.begin(token, room)
  redis.call("HSET", EXPORT, "holder", token, "room", room)
end

function originals.are_wanted()
  return redis.call("HEXISTS", EXPORT, "room") == 1 and is_running()
end

-- Ends the copying, and returns the name of any key that a move left without an original.
function originals.stop()
  redis.call("HDEL", EXPORT, "room")
  return redis.call("HGET", EXPORT, "uncopied") or nil
end

function originals.has_changed(name)
  return redis.call("HEXISTS", SIZES, name) == 1
end

-- Notes the recreated keys that the export has saved. Returns up to count of those
-- that it has yet to read, and whether any are left.
function originals.recreated(saved, count)
  for _, name in ipairs(saved) do
    redis.call("HSETNX", SIZES, name, 0)
  end
  local names = {}
  for _, name in ipairs(redis.call("SRANDMEMBER", RECREATED, count)) do
    if originals.has_changed(name) or redis.call("EXISTS", call.key("kv:" .. name)) == 0 then
      redis.call("SREM", RECREATED, name)
    else
      names[#names + 1] = name
    end
  end
  return names, redis.call("EXISTS", RECREATED) == 1
end

local function may_move(operation)
  if operation.removes then
    return operation.in_transaction
  end
  return #operation.writes > 1 and (operation.in_transaction or not ONLY_SETS[operation.args[1]])
end

local function go_without_copy(set, name, operation)
  redis.call("SADD", set, name)
  if may_move(operation) then
    redis.call("HSET", EXPORT, "uncopied", name)
  end
end

local function keep(key, operation)
  local name = key:sub(prefix_length + 1)
  if originals.has_changed(name) then
    return
  end
  local stored = measure.stored(key)
  if not stored and redis.call("SISMEMBER", REFUSED, name) == 1 then
    go_without_copy(RECREATED, name, operation)
    return
  elseif not stored then
    redis.call("HSET", SIZES, name, 0)
    return
  end
  local bytes = KEY_OVERHEAD_BYTES + 2 * #name + stored
  if bytes > LARGE_BYTES and operation.args and KEEPS_MEMBERS[operation.args[1]] then
    return
  elseif bytes <= tonumber(redis.call("HGET", EXPORT, "room")) then
    redis.call("COPY", key, call.key("kv-original:" .. name), "REPLACE")
    redis.call("HSET", SIZES, name, bytes)
    redis.call("HINCRBY", EXPORT, "room", -bytes)
  else
    go_without_copy(REFUSED, name, operation)
  end
end

-- Comes before an operation runs, if originals are wanted.
function originals.keep(operation)
  for _, key in ipairs(operation.writes or {}) do
    keep(key, operation)
  end
end

-- Ends the export, removes up to count of its originals, and returns how many.
function originals.discard(count)
  redis.call("UNLINK", EXPORT, REFUSED, RECREATED)
  local names = redis.call("HRANDFIELD", SIZES, count)
  for _, name in ipairs(names) do
    redis.call("UNLINK", call.key("kv-original:" .. name))
    redis.call("HDEL", SIZES, name)
  end
  return #names
end

-- Does the same for an export that was killed.
function originals.discard_abandoned(count)
  return redis.call("EXISTS", EXPORT, SIZES) > 0 and not is_running() and originals.discard(count) or 0
end

return originals
