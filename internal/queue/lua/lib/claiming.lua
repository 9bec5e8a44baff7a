-- Leases messages to a worker: first from lanes that have free slots again, then from
-- the ready stream. Limits are judged here, as a request is about to start, so a
-- backlog never bursts past them. What a lane stops is parked on its wait list.
--
-- A claim can be the last part of another script. It then takes what that has just
-- made ready without a second round trip, fsync or read.

local admission = require("admission")
local bulk = require("bulk")
local call = require("call")
local destinations = require("destinations")
local due_times = require("due_times")
local history = require("history")
local keys = require("keys")
local lanes = require("lanes")
local leases = require("leases")
local lifecycle = require("lifecycle")
local messages = require("messages")
local ready = require("ready")

local claiming = {}
local worker
local claimed, claimed_bytes = {}, 0
local wanted_bytes

local function has_bytes()
  return worker.open.bytes < worker.max.bytes
end

-- Returns whether a message fits in the bytes that are set aside for this claim.
-- If not, the next asks for twice its size, since lanes may get only half.
local function fits(message, bytes)
  if claimed_bytes + message.route.size <= bytes then
    return true
  end
  wanted_bytes = math.max(wanted_bytes or 0, 2 * message.route.size)
  return false
end

local function add_load(requests, bytes)
  local open, max = worker.open, worker.max
  open.requests, open.bytes = open.requests + requests, open.bytes + bytes
  local by_requests, by_bytes = open.requests / max.requests, open.bytes / max.bytes
  destinations.set_load(by_requests > by_bytes and by_requests or by_bytes)
end

local function start(message, from, ticket)
  if admission.begin_attempt(message, from, ticket) then
    lifecycle.start_attempt(message, worker.lease, worker.expiry)
    claimed[#claimed + 1] = message.id
    claimed_bytes = claimed_bytes + message.route.size
    add_load(1, message.route.size)
  end
end

-- Shares budget among the lanes that are due a visit, and returns how much it used.
local function claim_from_lanes(budget, bytes)
  local due, used = lanes.visit(budget), 0
  for i, lane in ipairs(due) do
    local share = math.min(lanes.free_slots(lane), lane.waiting, math.floor((budget - used) / (#due - i + 1)))
    if share > 0 and has_bytes() and not wanted_bytes then
      local ids, tickets = lanes.pop(lane, share)
      messages.load(ids)
      for j, id in ipairs(ids) do
        local message = messages.expect(id, lane)
        if has_bytes() and not wanted_bytes and fits(message, bytes) then
          start(message, lane, tickets[j])
        else
          lanes.park(lane, id, tickets[j])
        end
      end
      used = used + share
    end
  end
  return used
end

local function claim_from_stream(budget, bytes)
  local ids, seen = ready.peek(budget), 0
  messages.load(ids)
  while seen < #ids and has_bytes() do
    seen = seen + 1
    -- A cancelled message's id can outlast its record, but only once the history has been trimmed that far.
    local message = messages.get(ids[seen])
      or (history.has_cancellations_since(ready.since()) and messages.expect(ids[seen]))
    if message and message.phase == "waiting" then
      if message.due > call.now or message.fetcher then
        due_times.place(message) -- rescheduled while it was in the stream, or for a client to fetch
      elseif fits(message, bytes) then
        start(message)
      else
        seen = seen - 1
        break
      end
    elseif message and message.lease and message.fetcher and message.due <= call.now then
      lifecycle.lapse(message)
    end
  end
  ready.drop(seen)
end

local function claim()
  worker.expiry = leases.expiry(worker.lease_ms)
  add_load(0, 0)
  -- Half is kept for the stream, so that busy lanes cannot hold up new messages.
  local kept = math.min(ready.length(), math.floor(worker.slots / 2))
  local bytes = worker.bytes or math.huge
  local used = claim_from_lanes(worker.slots - kept, kept > 0 and bytes / 2 or bytes)
  if used < worker.slots and ready.length() > 0 then
    claim_from_stream(worker.slots - used, bytes)
  end
end

local function wait()
  local next_visit = ready.length() > 0 and call.now or bulk.first_score(lanes.visits_key)
  return next_visit and next_visit - call.now
end

-- Runs a script as call.once does, and then a claim.
--
-- Input   {items, worker}. items go to main. worker is optional:
--         {lease, lease_ms, slots, bytes, open, max}. At most slots messages are
--         looked at, and those claimed hold at most bytes, if that is given.
--         open and max are its load and capacity, {requests, bytes}.
-- Result  {results, messages, keys, wait, wanted}. results are main's. wait is the
--         milliseconds until another claim could find something, or nil if only a
--         notice can tell. wanted is the bytes to give it, if these were too few.
function claiming.after(main)
  -- Only ids go in the kept reply, so that records are not written a second time.
  local reply, outcome = call.once(function(input)
    local results = main(input.items)
    worker = input.worker
    if worker then
      claim()
    end
    return { results = results, lease = worker and worker.lease, claimed = claimed }
  end)
  outcome = outcome or cmsgpack.unpack(reply)
  if not outcome.lease then
    return reply
  end
  local views = leases.views(outcome.lease, outcome.claimed)
  return cmsgpack.pack({
    results = outcome.results,
    messages = views,
    keys = #views > 0 and keys.read() or nil,
    wait = wait(),
    wanted = wanted_bytes,
  })
end

return claiming
