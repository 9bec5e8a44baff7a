#!lua flags=allow-oom
-- Ends workflow runs, and the things that they wait for. None of it is refused
-- in a full store. A claim follows; see lib/claiming.lua.
--
-- Items   [{op, …}], as the functions below take them
-- Results [{changed} | {rejection}]

local attempts = require("attempts")
local claiming = require("claiming")
local counts = require("counts")
local dead_letters = require("dead_letters")
local endings = require("run_endings")
local incidents = require("incidents")
local lifecycle = require("lifecycle")
local messages = require("messages")
local resumes = require("run_resumes")
local runs = require("runs")
local starts = require("run_starts")
local steps = require("run_steps")

local ops = {}

-- {key | id, phase, data}
function ops.finish(request)
  local run = runs.named(request)
  if not run then
    return { rejection = "not-found" }
  elseif not runs.is_live(run) or (request.phase == "succeeded" and #steps.stragglers(run) > 0) then
    return { changed = false }
  elseif request.data and starts.lacks_blob(request.data) then
    return { rejection = "body-missing" }
  end
  endings.finish(run, request.phase, request.data)
  return { changed = true }
end

-- {key, step}
function ops.time_out(request)
  return { changed = steps.resolve(runs.get(request.key), request.step, nil, "timed-out") ~= nil }
end

local updates = {}

function updates.step(run, message, request)
  if message.phase == "dead" then
    local callback = request.attempt.failure_callback
    run.failed, run.callback = message.id, callback and { id = callback.id, phase = "running" }
    endings.finish(run, "failed")
    local route = message.route
    incidents.note({
      kind = "run", subject = route.path, origin = route.origin, cause = message.failure, example = message.id,
    })
  end
end

function updates.call(run, _, request)
  resumes.resolve(run, request.step, request.data)
end

function updates.callback(run, message, request)
  if endings.finish_callback(run, message, request.phase) then
    runs.set_fields(run, "response", request.response)
  end
end

-- A call or a failure callback that fails leaves no dead letter. Its run has the
-- response, and it is sent again through its run or not at all.
local function withdraw_letter(message)
  dead_letters.remove(message.dead_letter)
  message.dead_letter = false
  counts.add("dead", -1)
  counts.add("run_requests_failed", 1)
end

-- {attempt, key, role, …}: records a message's last attempt, and what that means for its run.
function ops.attempt(request)
  local run, message = runs.get(request.key), messages.get(request.attempt.id)
  if not message or message.lease ~= request.attempt.lease then
    return { rejection = "not-found" }
  elseif request.data and starts.lacks_blob(request.data) then
    return { rejection = "body-missing" }
  end
  if request.role == "step" and not runs.is_live(run) then
    lifecycle.cancel(message) -- so that a run has one dead letter, however many branches fail
  end
  local rejection = attempts.record(request.attempt, message)
  if rejection ~= "" then
    return { rejection = rejection }
  elseif message.phase ~= "cancelled" then
    if message.phase == "dead" and request.role ~= "step" then
      withdraw_letter(message)
    end
    updates[request.role](run, message, request)
  end
  return { changed = true }
end

return claiming.after(function(requests)
  local results = {}
  for i, request in ipairs(requests) do
    results[i] = ops[request.op](request)
  end
  return results
end)
