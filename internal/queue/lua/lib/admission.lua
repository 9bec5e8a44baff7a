-- Which lanes a message must pass, and when it takes and returns their slots.
--
-- Nothing can deadlock, because a message takes its queue's slot first and keeps
-- it to its end, and takes its other lanes' slots all together or not at all,
-- for one attempt. A callback is not in its message's queue, but is given a slot
-- there beyond the limit, which makes the next message wait for it.

local destinations = require("destinations")
local fetchers = require("fetchers")
local flows = require("flows")
local lanes = require("lanes")
local messages = require("messages")
local queues = require("queues")

local admission = {}

local function attempt_lanes(message)
  local route = message.route
  if message.fetcher then
    return { fetchers.lane(message) }
  end
  local path_and_origin = destinations.lanes(route)
  if route.flow then
    return { flows.get(route.flow), unpack(path_and_origin) }
  end
  return path_and_origin
end

function admission.lanes_of(message)
  local all, route = { unpack(attempt_lanes(message)) }, message.route
  all[#all + 1] = route.queue and queues.get(route.queue)
  return all
end

-- A message that has not waited yet may not pass those that have.
local function stops(lane, has_waited)
  return lanes.free_slots(lane) == 0 or (lane.waiting > 0 and not has_waited)
end

local function set_holds_queue(message, holds)
  message.holds_queue = holds
  messages.save(message)
end

function admission.take_turn(message)
  lanes.take(queues.get(message.route.queue))
  set_holds_queue(message, true)
end

-- Returns a message's slot in its queue, if it has one.
function admission.give_up_turn(message)
  if message.holds_queue then
    lanes.release(queues.get(message.route.queue))
    set_holds_queue(message, false)
  end
end

local function pass_queue(message, queue, ticket)
  if message.holds_queue then
    if queue.paused then
      admission.give_up_turn(message)
      lanes.park(queue, message.id, lanes.FRONT)
    end
  elseif stops(queue, ticket) then
    lanes.park(queue, message.id, ticket)
  else
    admission.take_turn(message)
  end
  return message.holds_queue
end

-- Takes the slots for an attempt, or parks the message and returns false. One
-- that comes off a wait list brings that lane, and its ticket there.
function admission.begin_attempt(message, from, ticket)
  local route = message.route
  if route.queue then
    local queue = queues.get(route.queue)
    if not pass_queue(message, queue, from == queue and ticket or nil) then
      return false
    end
    ticket = from ~= queue and ticket or nil
  end

  local needed = attempt_lanes(message)
  if not (route.flow or message.fetcher) and destinations.is_clear(needed[1], needed[2]) then
    lanes.take(needed[1])
    lanes.take(needed[2])
    return true
  end
  for _, lane in ipairs(needed) do
    if stops(lane, ticket) then
      lanes.park(lane, message.id, ticket)
      return false
    end
  end
  for _, lane in ipairs(needed) do
    lanes.take(lane)
  end
  destinations.note_start(route)
  return true
end

-- attempt, if there is one, says how far the request got; see destinations.note_end.
function admission.end_attempt(message, attempt)
  destinations.note_end(message.route, attempt)
  local held = attempt_lanes(message)
  for i = 1, #held do
    lanes.release(held[i])
  end
end

-- Takes a message off whichever wait list it is on, and returns whether it was.
function admission.withdraw(message)
  for _, lane in ipairs(admission.lanes_of(message)) do
    if lanes.withdraw(lane, message.id) then
      return true
    end
  end
  return false
end

local function count(lane, change)
  lane.size = math.max(lane.size + change, 0)
  lanes.save(lane)
end

-- An endpoint's lane counts how many of its unfinished deliveries have failed before.
function admission.count_retrying(message, change)
  if message.route.webhook and message.retried > 0 then
    local lane = destinations.lanes(message.route)[1]
    lane.retrying = math.max((lane.retrying or 0) + change, 0)
    lanes.save(lane)
  end
end

-- Counts a new message in its lanes.
function admission.enter(message, flow_limits)
  local route = message.route
  if route.queue then
    count(queues.ensure(route.queue), 1)
  elseif message.fetcher then
    count(message.fetcher.lanes.ensure(route[message.fetcher.kind]), 1)
    message.fetcher.note_due(message, message.due)
  elseif route.holds_up then
    count(queues.get(route.holds_up), 1)
    lanes.take(queues.get(route.holds_up))
  elseif route.webhook then
    count(destinations.lanes(route)[1], 1)
  end
  if route.flow then
    count(flows.declare(route.flow, flow_limits), 1)
  end
end

-- Undoes admission.enter for a message that has ended.
function admission.leave(message)
  local route = message.route
  if route.queue then
    count(queues.get(route.queue), -1)
    admission.give_up_turn(message)
  elseif message.fetcher then
    count(fetchers.lane(message), -1)
    message.fetcher.note_due(message, false)
  elseif route.holds_up then
    count(queues.get(route.holds_up), -1)
    lanes.release(queues.get(route.holds_up))
  elseif route.webhook then
    count(destinations.lanes(route)[1], -1)
    admission.count_retrying(message, -1)
  end
  if route.flow then
    count(flows.get(route.flow), -1)
  end
end

return admission
