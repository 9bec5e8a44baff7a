-- How a run ends: it drops what it was waiting for, and tells the run that invoked it.

local counts = require("counts")
local lifecycle = require("lifecycle")
local messages = require("messages")
local resumes = require("run_resumes")
local runs = require("runs")
local steps = require("run_steps")

local endings = {}

local function with(list, item)
  list = list or {}
  list[#list + 1] = item
  return list
end

-- A step's request that is open is left to end, as it may be the one that ends the run.
-- So is a failed run's call, whose response is kept for the resume.
local function drop_unfinished(run, phase)
  local calls = {}
  while #run.reserved > 0 do
    local entry = steps.release(run, run.reserved[1].step)
    run.dropped, calls[entry.call or ""] = with(run.dropped, entry), true
  end
  messages.load(run.open)
  for _, id in ipairs(run.open) do
    local message = messages.get(id)
    if message and (message.phase == "waiting" or (calls[id] and phase ~= "failed")) then
      lifecycle.cancel(message)
    elseif message and message.phase == "in-flight" and not calls[id] then
      run.stragglers = with(run.stragglers, { id = id, lease = message.lease })
    end
  end
  run.open = {}
end

-- phase is "succeeded", with a result, "failed" or "cancelled".
function endings.finish(run, phase, result)
  drop_unfinished(run, phase)
  if phase ~= "failed" then
    run.kept = {} -- nothing will resume it
  end
  if result then
    run.result = result
    runs.hold(run, result)
  end
  runs.conclude(run, phase)
  counts.add("runs_" .. phase, 1)
  if run.parent then
    resumes.resolve(runs.get(run.parent.key), run.parent.step, result, phase)
  end
end

-- Records how a run's failure callback went, unless it has been sent again since.
function endings.finish_callback(run, message, phase)
  local is_current = run and run.callback and run.callback.id == message.id
  if is_current then
    run.callback.phase = phase
    runs.save(run)
  end
  return is_current
end

return endings
