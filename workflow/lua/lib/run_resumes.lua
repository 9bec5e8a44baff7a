-- What a failed run passes on to the run that resumes it. Work that was under way
-- at the failure goes on, and its result is kept so that it is not done again.

local dead_letters = require("dead_letters")
local messages = require("messages")
local runs = require("runs")
local steps = require("run_steps")

local resumes = {}

local function has_dead_letter(run)
  if run.letter then
    return true
  end
  local message = run.failed and messages.get(run.failed)
  local id = message and message.dead_letter
  return id and #redis.call("XRANGE", dead_letters.key, id, id) > 0
end

-- Returns the run that takes a failed run's late results: itself while it can be
-- resumed, and then the one that resumed it. There may be none.
function resumes.keeper(run)
  if not run or run.phase ~= "failed" then
    return nil
  end
  while run and run.resumed_as do
    run = runs.get(run.resumed_as)
  end
  return run and (runs.is_live(run) or has_dead_letter(run)) and run
end

-- Appends an entry. A failed run leaves its delivery to the resume.
function resumes.keep(keeper, entry)
  steps.record(keeper, entry)
  if runs.is_live(keeper) then
    steps.deliver(keeper, entry)
  end
end

local function take_dropped(run, step)
  for i, entry in ipairs(run.dropped or {}) do
    if entry.step == step then
      runs.save(run)
      return table.remove(run.dropped, i)
    end
  end
  return nil
end

-- Is steps.resolve for a call or a child, whose run may have failed meanwhile.
function resumes.resolve(run, step, data, ending)
  local keeper = resumes.keeper(run)
  if not keeper then
    return steps.resolve(run, step, data, ending)
  end
  local is_wanted = keeper == run or not steps.earlier(keeper, { step = step })
  local entry = is_wanted and steps.has_space(keeper, data and data.size or 0) and take_dropped(run, step)
  if entry then
    entry.data, entry.trait = data or entry.data, not data and ending or nil
    resumes.keep(keeper, entry)
  end
  return entry
end

-- Gives a new run what the failed one has under way. copied is how many entries
-- it was drafted with: the failed run may have got more since.
function resumes.take_over(run, failed, copied)
  failed.resumed_as = run.key
  runs.save(failed)
  for _, packed in ipairs(redis.call("LRANGE", runs.log_key(failed), copied, -1)) do
    local entry = cmsgpack.unpack(packed)
    if entry.trait ~= "overflowed" and not steps.earlier(run, entry) then
      resumes.keep(run, entry)
    end
  end

  local open = run.stragglers or {}
  for _, straggler in ipairs(steps.stragglers(failed)) do
    open[#open + 1] = straggler
  end
  for _, entry in ipairs(failed.dropped or {}) do
    local request, child = entry.call and messages.get(entry.call), entry.child and runs.get(entry.child.key)
    if request and request.phase == "in-flight" then
      open[#open + 1] = { id = request.id, lease = request.lease }
    elseif runs.is_live(child) then
      steps.reserve(run, entry)
      child.parent = { key = run.key, step = entry.step }
      runs.save(child)
    end
  end
  run.stragglers = #open > 0 and open or nil
end

return resumes
