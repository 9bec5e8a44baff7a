-- One call of a script: its keys, clock and input, and the guarantees that a call
-- the client sends twice takes effect once, and that one that fails loses nothing.
--
-- KEYS[1]  the app's meta key; every other key shares its prefix and hash tag
-- KEYS[2]  a key that never exists. Because of it, Cluster refuses the whole
--          script while the slot is migrating instead of failing halfway.
-- ARGV[1]  the input, in MessagePack; so is the result
-- ARGV[2]  the caller, who has one call open at a time
-- ARGV[3]  that caller's count of its calls
-- ARGV[4]  the incarnation that the call is for, or "" for whichever is there

local FORMAT = constants.FORMAT
local REPLY_LIFETIME_MS = 60000
local STAGES = {
  "log", -- say what has happened, which gives the entry that states point to
  "state", -- write what has changed, directly or into buffers
  "totals", -- add up what the stages above have counted
  "flush", -- write the buffers
}

local prefix = KEYS[1]:sub(1, -#"meta" - 1)
local clock = redis.call("TIME")

local call = {
  FORMAT = FORMAT,
  has_database = false, -- known inside call.query and call.once
  meta = KEYS[1],
  now = clock[1] * 1000 + math.floor(clock[2] / 1000),
}

local changed, is_committing = false, false
local commit_steps, commit_keys = { log = {}, state = {}, totals = {}, flush = {} }, {}

function call.key(name)
  return prefix .. name
end

function call.write(...)
  changed = true
  if is_committing then
    return redis.call(...)
  end
  return require("undo").write(...)
end

-- Adds to a count in a hash. One that is garbage starts again.
function call.count(key, field, change)
  changed = true
  if type(redis.pcall("HINCRBY", key, field, change)) ~= "number" then
    redis.call("HSET", key, field, change)
  end
end

-- Adds a stream entry and returns its id, which tells the time as call.now does.
-- Redis's own choice reads the clock again, so it serves only if that has gone back.
function call.append(stream, ...)
  changed = true
  local id = redis.pcall("XADD", stream, call.now .. "-*", ...)
  id = type(id) == "string" and id or redis.call("XADD", stream, "*", ...)
  if not is_committing then
    require("undo").note("XADD", id, stream)
  end
  return id
end

-- Modules gather their changes and write them in a step, many to a command. Steps
-- run stage by stage, and those of one stage do not depend on each other.
-- A step cannot be taken back, so it must not fail: see call.commits_to.
function call.on_commit(stage, step)
  local steps = commit_steps[stage]
  steps[#steps + 1] = step
end

-- Names a key that a commit step uses, whose type is checked before any step runs.
function call.commits_to(key, key_type)
  commit_keys[key] = key_type
  return key
end

local function wrong_type()
  for key, wanted in pairs(commit_keys) do
    local found = redis.call("TYPE", key).ok
    if found ~= wanted and found ~= "none" then
      return "WRONGTYPE the key " .. key .. " is a " .. found .. ", and must be a " .. wanted
    end
  end
  return nil
end

local function run_and_commit(main)
  local ok, result = pcall(main, cmsgpack.unpack(ARGV[1]))
  local failure = wrong_type() or (not ok and result)
  if failure then
    require("undo").all()
    error(failure, 0)
  end
  local reply = cmsgpack.pack(result)
  is_committing = true
  for _, stage in ipairs(STAGES) do
    for _, step in ipairs(commit_steps[stage]) do
      step()
    end
  end
  return reply, result
end

-- Takes two fields of meta, which the module "format" explains.
function call.served_format(format, no_database)
  format = tonumber(format)
  return no_database and format == constants.FORMAT_WITH_DATABASE and FORMAT or format
end

local function check_format()
  local found = redis.call("HMGET", call.meta, "format", "incarnation", "no_database")
  local format, incarnation = call.served_format(found[1], found[3]), ARGV[4] or ""
  if not format or (incarnation ~= "" and incarnation ~= found[2]) then
    error({ err = "EMPTY the store holds nothing for this app" })
  elseif format > constants.NEWEST_FORMAT then
    error({ err = "NEWER the store holds data in format " .. format })
  end
  call.has_database = format == constants.FORMAT_WITH_DATABASE
end

-- Runs a script that only reads, or whose writes are harmless to repeat.
function call.query(main)
  check_format()
  return cmsgpack.pack(main(cmsgpack.unpack(ARGV[1])))
end

-- Runs a script that writes, and keeps its reply for a caller that missed it.
-- Returns the reply and, unless it is a kept one, the value that it encodes.
function call.once(main)
  check_format()

  local reply_key, number = prefix .. "reply:" .. ARGV[2], tonumber(ARGV[3])
  local kept = redis.call("GET", reply_key)
  if kept then
    local _, kept_number = cmsgpack.unpack_one(kept)
    if kept_number > number then
      error({ err = "STALE the caller has given up on this call" })
    elseif kept_number == number then
      -- A write, so that a WAIT on this connection covers the first run too.
      redis.call("PEXPIRE", reply_key, REPLY_LIFETIME_MS)
      return (select(2, cmsgpack.unpack(kept)))
    end
  end

  local reply, result = run_and_commit(main)
  if changed then
    redis.call("SET", reply_key, cmsgpack.pack(number, reply), "PX", REPLY_LIFETIME_MS)
  end
  return reply, result
end

return call
