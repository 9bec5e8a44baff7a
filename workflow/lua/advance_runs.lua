#!lua
-- Moves workflow runs on. Each request is done whole or not at all, and checking
-- for a duplicate step, appending it and enqueueing it are never apart.
-- A claim follows; see lib/claiming.lua.
--
-- Items   [{op, returning, …}], as the functions below take them
-- Results [{receipts | woken, turn} | {rejection}]

local accept = require("accept")
local bulk = require("bulk")
local call = require("call")
local claiming = require("claiming")
local counts = require("counts")
local dead_letters = require("dead_letters")
local due_times = require("due_times")
local resumes = require("run_resumes")
local runs = require("runs")
local starts = require("run_starts")
local steps = require("run_steps")

local ops = {}

-- {specs, replaces}; replaces is the {letter, copy} of a dead letter that must still exist, and is removed.
function ops.start(request)
  for _, spec in ipairs(request.specs) do
    if starts.rejection(spec) then
      return { rejection = starts.rejection(spec) }
    elseif request.replaces and runs.is_live(runs.latest(spec.state.id)) then
      return { rejection = "run-id-in-use" } -- or the dead letter would go, and nothing start
    end
  end
  local failed, rejection
  if request.replaces then
    failed, rejection = dead_letters.replace(request.replaces.letter, request.replaces.copy)
    if not failed then
      return { rejection = rejection }
    end
    runs.note_letter_removed(failed)
  end
  local receipts = {}
  for i, spec in ipairs(request.specs) do
    local is_resume = failed and spec.entries[1].at -- its entries are copies, where a restart's is new
    receipts[i] = starts.trigger(spec)
    if is_resume and runs.of(failed) then -- one that has left the store had nothing under way
      resumes.take_over(runs.get(spec.state.key), runs.of(failed), #spec.entries)
    end
  end
  return { receipts = receipts }
end

-- A child that was deduplicated would never report to its step.
local function child_rejection(child, taken_ids)
  local id = child.state.id
  if taken_ids[id] or runs.is_live(runs.latest(id)) then
    return "run-id-in-use"
  end
  taken_ids[id] = true
  return starts.rejection(child)
end

local function submission_rejection(run, submissions)
  local bytes, child_ids = 0, {}
  for _, submitted in ipairs(submissions) do
    if not steps.earlier(run, submitted.entry) then
      local rejection = (starts.lacks_blob(submitted.entry.data) and "body-missing")
        or (submitted.call and accept.rejection({ submitted.call }))
        or (submitted.child and child_rejection(submitted.child, child_ids))
      if rejection then
        return rejection
      end
      bytes = bytes + submitted.entry.data.size
    end
  end
  return bytes > 0 and not steps.has_space(run, bytes) and "history-full" or nil
end

local function submit(run, submitted)
  local entry = submitted.entry
  if submitted.revised and submitted.revised.state.key == run.key then
    runs.revise(run, submitted.revised)
  end
  if submitted.at or submitted.delay then
    entry.due = due_times.of(submitted)
  end
  if submitted.call then
    steps.reserve(run, entry)
    accept.all({ submitted.call })
    steps.note_open(run, submitted.call.id)
  elseif submitted.child then
    steps.reserve(run, entry)
    submitted.child.state.parent = { key = run.key, step = entry.step }
    starts.trigger(submitted.child)
  elseif entry.event then
    steps.reserve(run, entry)
  else
    resumes.keep(run, entry)
  end
  if submitted.hook then
    runs.add_hook(run, run.id .. "/" .. submitted.hook)
  end
  counts.add("run_steps", entry.plan and 0 or 1)
end

-- A failed run takes the result of a step that it was running, and starts nothing.
local function is_late_result(run, submissions)
  local submitted = submissions[1]
  local entry = #submissions == 1 and submitted.entry
  if not entry or entry.plan or entry.event or submitted.call or submitted.child or submitted.hook then
    return false
  end
  return entry.step <= run.highest + 1
end

-- Returns the run that takes the submissions, if any does.
local function taker(request)
  local run = runs.named(request)
  if runs.is_live(run) then
    return #steps.stragglers(run) == 0 and run
  end
  local is_meant = run and (request.key or not run.outlasted)
  return is_meant and is_late_result(run, request.submissions) and resumes.keeper(run)
end

-- {id | key, submissions}, each {entry, at | delay, revised} and at most one of {call, child, hook}.
function ops.submit(request)
  local run = taker(request)
  local rejection = not run and "run-ended" or submission_rejection(run, request.submissions)
  if rejection then
    return { rejection = rejection }
  end
  local receipts = {}
  for i, submitted in ipairs(request.submissions) do
    local earlier = steps.earlier(run, submitted.entry)
    if not earlier then
      submit(run, submitted)
    end
    receipts[i] = { id = earlier or submitted.entry.id, created = run.created, deduplicated = earlier and true }
  end
  return { receipts = receipts }
end

local function wake(run, step, data)
  local entry = steps.resolve(run, step, data)
  return { key = run.key, id = entry.id, due = entry.due }
end

-- {event, data, limit, turn}: wakes up to limit waiters, of those that began by turn.
function ops.notify(request)
  if starts.lacks_blob(request.data) then
    return { rejection = "body-missing" }
  end
  local turn, woken = request.turn or tonumber(redis.call("HGET", call.meta, "last_waiter")) or 0, {}
  for i, waiter in ipairs(bulk.due(steps.waiters_key(request.event), request.limit, turn)) do
    local key, step = waiter:match("^(.*):(%d+)$")
    woken[i] = wake(runs.get(key), tonumber(step), request.data)
  end
  return { woken = woken, turn = turn }
end

-- {id, event, data, limit}: wakes one run's first waiter, or keeps up to limit events for it.
function ops.notify_run(request)
  local run = runs.latest(request.id)
  if not runs.is_live(run) or starts.lacks_blob(request.data) then
    return { rejection = runs.is_live(run) and "body-missing" or "run-ended" }
  elseif not steps.has_space(run, request.data.size) then
    return { rejection = "history-full" }
  end
  for _, entry in ipairs(run.reserved) do
    if entry.event == request.event then
      return { woken = { wake(run, entry.step, request.data) } }
    end
  end
  if #run.kept >= request.limit then
    return { rejection = "too-many-events" }
  elseif not steps.has_space(run, request.data.size, 1 / 2) then
    -- The rest is for its steps, so that senders cannot fail it.
    return { rejection = "no-space-for-events" }
  end
  run.kept[#run.kept + 1] = { event = request.event, data = request.data }
  runs.hold(run, request.data)
  return { woken = {} }
end

-- {key, callback}: sends a failure callback again, if the last one did not get through.
function ops.call_back(request)
  local run = runs.get(request.key)
  local phase = run and run.callback and run.callback.phase
  local rejection = not run and "read-again"
    or phase ~= "failed" and phase ~= "cancelled" and "not-waiting"
    or accept.rejection({ request.callback })
  if rejection then
    return { rejection = rejection }
  end
  run.callback = { id = accept.all({ request.callback })[1], phase = "running" }
  runs.save(run)
  return { receipts = {} }
end

-- Judges a letter in the database as dead_letters.remove does, and leaves it there.
local function letter_rejection(id, copy)
  if redis.call("ZSCORE", dead_letters.tombstones_key, id) or redis.call("ZSCORE", dead_letters.spent_key, id) then
    return "not-found"
  end
  return (not copy or copy.read_at < dead_letters.number("dead_forgotten")) and "read-again" or nil
end

-- {spec, letter, copy}: brings a failed run back from the database, if it still has
-- its dead letter. It moves there again when it can. Returns a rejection, or nil.
local function bring_back(returning)
  local spec = returning.spec
  if runs.get(spec.state.key) then
    return nil
  end
  local rejection = letter_rejection(returning.letter, returning.copy) or starts.rejection(spec)
  if not rejection then
    spec.state.outlasted = true
    runs.move_soon(starts.restore(spec))
  end
  return rejection
end

return claiming.after(function(requests)
  local results = {}
  for i, request in ipairs(requests) do
    local rejection = request.returning and bring_back(request.returning)
    results[i] = rejection and { rejection = rejection } or ops[request.op](request)
  end
  return results
end)
