-- How a run starts, from a trigger or from the history of one that failed.
-- A spec has
--   state, entries      a message.RunState, and the history so far
--   template, settings  made in Go, as are flow_limits
--   deliver             the places in entries of those to deliver
--   at | delay          when
--   by_sdk              the SDK is repeating a trigger that did not come from one

local blobs = require("blobs")
local call = require("call")
local counts = require("counts")
local due_times = require("due_times")
local runs = require("runs")
local steps = require("run_steps")

local starts = {}

function starts.lacks_blob(data)
  return data.blob ~= nil and not blobs.exists(data.blob)
end

-- Returns why a run cannot be stored, or nil if it can.
function starts.rejection(spec)
  for _, holders in ipairs({ spec.entries, spec.state.kept }) do
    for _, holder in ipairs(holders) do
      if starts.lacks_blob(holder.data) then
        return "body-missing"
      end
    end
  end
  return nil
end

function starts.create(spec, not_before)
  local run = runs.create(spec)
  for _, entry in ipairs(spec.entries) do
    steps.record(run, entry)
  end
  for _, place in ipairs(spec.deliver or {}) do
    local entry = spec.entries[place + 1]
    local sleeps_until = not entry.event and entry.due or 0 -- a wait's is a deadline that has been met
    steps.deliver(run, entry, math.max(sleeps_until, not_before))
  end
  return run
end

-- Stores a run as it was, from an export or the database. The spec also has {response}.
function starts.restore(spec)
  local state = spec.state
  local is_failed, ended, reserved = state.phase == "failed", state.ended, state.reserved or {}
  local run = starts.create(spec, call.now + 1)
  for _, entry in ipairs(reserved) do
    -- Without its child a step is submitted again, as the entry before it is delivered.
    if entry.event or runs.is_live(runs.get(entry.child.key)) then
      entry.due = entry.due and math.max(entry.due, call.now + 1)
      steps.reserve(run, entry)
    end
  end

  if is_failed then
    runs.conclude(run, "failed")
    run.ended = ended
  end
  if spec.response then
    runs.set_fields(run, "response", spec.response)
  end
  return run
end

local function deliver_again(run, id)
  local first = cmsgpack.unpack(redis.call("LINDEX", runs.log_key(run), 0))
  first.id, first.due, run.unknown_sdk = id, nil, nil
  call.write("LSET", runs.log_key(run), 0, cmsgpack.pack(first))
  runs.set_fields(run, "step:0", id)
  steps.deliver(run, first)
end

-- Starts a run unless its id is in use. Returns {id, created, deduplicated}, where
-- id is that of its first delivery.
function starts.trigger(spec)
  local run, id = runs.latest(spec.state.id), spec.entries[spec.deliver[1] + 1].id
  if not runs.is_live(run) then
    spec.state.stragglers = run and run.phase ~= "succeeded" and steps.stragglers(run) or nil
    run = starts.create(spec, due_times.of(spec))
    counts.add("runs_started", 1)
  elseif run.unknown_sdk and spec.by_sdk then
    deliver_again(run, id)
  else
    return { id = runs.field(run, "step:0"), created = run.created, deduplicated = true }
  end
  return { id = id, created = run.created }
end

return starts
