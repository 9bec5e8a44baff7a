-- Workflow runs. A run's table is a message.RunState, and also has
--   bytes, blobs  what it holds
--   flow_limits   for its deliveries
--   open          its messages that may be unfinished
--   next          the key of the run whose previous it is
--   resumed_as    the key of the run that resumed it
--   version       set once it is to move to the database, and higher after each change
--
-- run:<key>        a hash: state; template, the record of each delivery; settings
--                  and response, which are opaque; step:<n> and plan:<n>, the
--                  message ids of what has been submitted; stored, when it was put here
-- run-log:<key>    its entries, in order. Nodes cache them, so they may only be
--                  appended to while stored and step:0 stay the same.
-- runs, live-runs  keys, which sort by age
-- run-keys         the key of the latest run with each id
-- run-hooks        the key of the live run with each webhook
-- moving-runs      keys, by when to try moving each to the database. One with no run
--                  here is in the database already, and its dead letter has been removed.

local blobs = require("blobs")
local call = require("call")
local history = require("history")
local usage = require("usage")

local KEYS_BY_ID, KEYS_BY_HOOK = call.key("run-keys"), call.key("run-hooks")
local OVERHEAD_BYTES = 600

local runs = { all_key = call.key("runs"), live_key = call.key("live-runs"), moving_key = call.key("moving-runs") }
local loaded, changed = {}, {}

local function hash_of(key)
  return call.key("run:" .. key)
end

function runs.log_key(run)
  return call.key("run-log:" .. run.key)
end

function runs.field(run, name)
  return redis.call("HGET", hash_of(run.key), name)
end

function runs.set_fields(run, ...)
  call.write("HSET", hash_of(run.key), ...)
end

function runs.save(run)
  changed[run] = true
end

-- Returns a run, or false if there is none.
function runs.get(key)
  if loaded[key] == nil then
    local packed = redis.call("HGET", hash_of(key), "state")
    loaded[key] = packed and cmsgpack.unpack(packed)
  end
  return loaded[key]
end

-- Returns the run that a message is part of, or false.
function runs.of(message)
  return type(message.route.run) == "string" and runs.get(message.route.run)
end

function runs.latest(id)
  local key = redis.call("HGET", KEYS_BY_ID, id)
  return key and runs.get(key)
end

-- Returns the run that a request names by its key or, failing that, by its id.
function runs.named(request)
  if request.key then
    return runs.get(request.key)
  end
  return runs.latest(request.id)
end

function runs.is_live(run)
  return run and run.phase == "running"
end

function runs.add_bytes(run, bytes)
  run.bytes = run.bytes + bytes
  usage.add(run.phase == "failed" and "dead" or "pending", bytes)
  changed[run] = true
end

-- Keeps a message.Data for as long as the run is stored.
function runs.hold(run, data)
  if data.blob then
    blobs.hold(data.blob)
    run.blobs[#run.blobs + 1] = data.blob
  end
  runs.add_bytes(run, data.size)
end

function runs.add_hook(run, hook)
  run.hooks[#run.hooks + 1] = hook
  call.write("HSETNX", KEYS_BY_HOOK, hook, run.key)
  runs.add_bytes(run, #hook)
end

local function close_hooks(run)
  for _, hook in ipairs(run.hooks) do
    if redis.call("HGET", KEYS_BY_HOOK, hook) == run.key then
      call.write("HDEL", KEYS_BY_HOOK, hook)
    end
  end
end

-- Makes neighbours of two runs with an id. Either may be missing.
local function link(id, earlier, later)
  if earlier then
    earlier.next, changed[earlier] = later and later.key or nil, true
  end
  if later then
    later.previous, changed[later] = earlier and earlier.key or nil, true
  elseif earlier then
    call.write("HSET", KEYS_BY_ID, id, earlier.key)
  else
    call.write("HDEL", KEYS_BY_ID, id)
  end
end

-- A run keeps its id when an import or the database brings a failed one that also had it.
local function take_id(run)
  local earlier, later = runs.latest(run.id), nil
  if runs.is_live(earlier) or (earlier and run.outlasted) then
    earlier, later = earlier.previous and runs.get(earlier.previous), earlier
  end
  link(run.id, earlier, run)
  link(run.id, run, later)
end

-- Stores a new run with an empty history, and any webhooks and kept events that it comes with.
function runs.create(spec)
  local run, hooks = spec.state, spec.state.hooks or {}
  run.phase, run.created, run.highest = "running", run.created > 0 and run.created or call.now, 0
  run.bytes, run.blobs, run.open, run.kept, run.reserved, run.hooks = 0, {}, {}, run.kept or {}, {}, {}
  run.flow_limits, loaded[run.key] = spec.flow_limits, run
  take_id(run)
  runs.set_fields(run, "template", spec.template, "settings", spec.settings, "stored", call.now)
  runs.add_bytes(run, OVERHEAD_BYTES + #spec.template + #spec.settings)
  for _, hook in ipairs(hooks) do
    runs.add_hook(run, hook)
  end
  for _, kept in ipairs(run.kept) do
    runs.hold(run, kept.data)
  end
  call.write("ZADD", runs.all_key, 0, run.key)
  call.write("ZADD", runs.live_key, 0, run.key)
  return run
end

-- Gives a run other settings, for the deliveries that are enqueued from now on.
function runs.revise(run, spec)
  local before = #runs.field(run, "template") + #runs.field(run, "settings")
  runs.set_fields(run, "template", spec.template, "settings", spec.settings)
  runs.add_bytes(run, #spec.template + #spec.settings - before)
  run.flow_limits = spec.flow_limits
end

-- A failed run stays for as long as its dead letter, and any other as long as the history.
function runs.conclude(run, phase)
  run.phase, run.ended, changed[run] = phase, call.now, true
  call.write("ZREM", runs.live_key, run.key)
  close_hooks(run)
  usage.add("pending", -run.bytes)
  if phase == "failed" then
    usage.add("dead", run.bytes)
  else
    history.retire_other({ run = run.key }, run.bytes)
  end
end

-- Has an ended run move to the database, once nothing of it is under way.
function runs.move_soon(run)
  run.version, changed[run] = run.version or 0, true
end

-- Passes a failed run on to the history, once its dead letter has been removed.
function runs.note_letter_removed(message)
  local run = runs.of(message)
  if run and run.failed == message.id then
    usage.add("dead", -run.bytes)
    if run.letter then
      run.letter, changed[run] = nil, true
      usage.add("history", run.bytes)
    else
      history.retire_other({ run = run.key }, run.bytes)
    end
  elseif not run and message.is_moved and type(message.route.run) == "string" then
    call.write("ZADD", runs.moving_key, call.now, message.route.run)
  end
end

-- Returns the work it took, in commands.
function runs.delete(key)
  local run = runs.get(key)
  for _, blob in ipairs(run.blobs) do
    blobs.release(blob)
  end
  -- An earlier run outlives this one if it has a dead letter, or something under way.
  local earlier = run.previous and runs.get(run.previous)
  link(run.id, earlier, run.next and runs.get(run.next))
  if run.version then
    usage.add(run.letter and "dead" or "history", -run.bytes)
    call.write("ZREM", runs.moving_key, key)
    if earlier then
      earlier.outlasted = true
    end
  end
  call.write("ZREM", runs.all_key, key)
  call.write("UNLINK", hash_of(key), runs.log_key(run))
  loaded[key], changed[run] = false, nil
  return 8 + #run.blobs
end

call.on_commit("state", function()
  for run in pairs(changed) do
    if run.version then
      run.version = math.max(run.version + 1, call.now) -- so that one which comes back repeats none
      call.write("ZADD", runs.moving_key, call.now, run.key)
    end
    runs.set_fields(run, "state", cmsgpack.pack(run))
  end
end)

return runs
