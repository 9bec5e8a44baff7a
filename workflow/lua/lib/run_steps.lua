-- How a run's history grows. An entry is a message.Entry. A step whose result
-- comes from outside is first reserved, and is appended when that arrives.
--
-- waiters:<event>  "<run key>:<step>" of each step that waits for it, in order

local accept = require("accept")
local call = require("call")
local due_times = require("due_times")
local messages = require("messages")
local runs = require("runs")
local timers = require("timers")

local ENTRY_BYTES = 200

local steps = {}

function steps.waiters_key(event)
  return call.key("waiters:" .. event)
end

local function slot_of(entry)
  return (entry.plan and "plan:" or "step:") .. entry.step
end

-- Returns the message id of an earlier submission of the same step, or false.
function steps.earlier(run, entry)
  return runs.field(run, slot_of(entry))
end

-- share is how much of the limit may be filled, if not all.
function steps.has_space(run, bytes, share)
  return run.bytes + bytes <= constants.MAX_RUN_BYTES * (share or 1)
end

-- Returns the requests that were open when this run, or an earlier one with its
-- id, ended, and that still are. The SDK names a run by its id alone, so while
-- there are any a step may be theirs. The run's own deliveries wait for them.
function steps.stragglers(run)
  local open = {}
  for _, straggler in ipairs(run.stragglers or {}) do
    local message = messages.get(straggler.id)
    open[#open + 1] = message and message.lease == straggler.lease and straggler or nil
  end
  return open
end

-- Finished messages are dropped from the list each time it has doubled.
function steps.note_open(run, id)
  if #run.open >= (run.prune_at or 8) then
    local open = {}
    messages.load(run.open)
    for _, other in ipairs(run.open) do
      open[#open + 1] = messages.is_pending(messages.get(other)) and other or nil
    end
    run.open, run.prune_at = open, 2 * #open + 8
  end
  run.open[#run.open + 1] = id
  runs.save(run)
end

-- Enqueues an entry's delivery.
function steps.deliver(run, entry, due)
  local record = runs.field(run, "template")
  accept.all({ { id = entry.id, record = record, flow_limits = run.flow_limits, at = due or entry.due } })
  steps.note_open(run, entry.id)
end

local function take_slot(run, entry)
  runs.set_fields(run, slot_of(entry), entry.id)
  run.highest, entry.began = math.max(run.highest, entry.step), entry.began or call.now
  runs.add_bytes(run, ENTRY_BYTES + #entry.name)
end

local function push(run, entry)
  entry.at = entry.at or call.now
  call.write("RPUSH", runs.log_key(run), cmsgpack.pack(entry))
end

-- Adds an entry to the history, without a delivery.
function steps.record(run, entry)
  take_slot(run, entry)
  runs.hold(run, entry.data)
  push(run, entry)
end

local function take_kept(run, event)
  for i, kept in ipairs(run.kept) do
    if kept.event == event then
      return table.remove(run.kept, i).data
    end
  end
  return nil
end

-- Reserves a step. A wait's delivery is enqueued now, for when it times out, so
-- that an event has only to bring it forward.
function steps.reserve(run, entry)
  take_slot(run, entry)
  local kept = entry.event and take_kept(run, entry.event)
  if kept then
    entry.data = kept
    push(run, entry)
    return steps.deliver(run, entry, call.now)
  end
  run.reserved[#run.reserved + 1] = entry
  if entry.event then
    local turn = call.write("HINCRBY", call.meta, "last_waiter", 1)
    call.write("ZADD", steps.waiters_key(entry.event), turn, run.key .. ":" .. entry.step)
    steps.deliver(run, entry)
  end
end

-- Returns a step's reservation, which is then gone, or nil if it has none.
function steps.release(run, step)
  for i, entry in ipairs(run.reserved) do
    if entry.step == step then
      if entry.event then
        call.write("ZREM", steps.waiters_key(entry.event), run.key .. ":" .. step)
      end
      runs.save(run)
      return table.remove(run.reserved, i)
    end
  end
  return nil
end

local function bring_forward(message)
  if message.phase == "waiting" and message.due > call.now then
    local has_timer = timers.has(message)
    due_times.change(message, call.now)
    if has_timer then
      timers.clear(message)
      due_times.place(message)
    end
  end
end

-- Appends a reserved step with its data or its ending, and returns its entry. Of
-- all that try, only the first does; the others get nil.
function steps.resolve(run, step, data, ending)
  local entry = runs.is_live(run) and steps.release(run, step)
  if not entry then
    return nil
  end
  if data and steps.has_space(run, data.size) then
    entry.data = data
    runs.hold(run, data)
  else
    entry.trait = data and "overflowed" or ending
  end
  push(run, entry)
  if entry.event then
    bring_forward(messages.get(entry.id))
  else
    steps.deliver(run, entry)
  end
  return entry
end

return steps
