-- Lanes, the one way to wait. A queue, a flow-control key and a cap on open
-- requests are the same thing: a limit, a count and an ordered wait list.
--
-- <kind>-lanes        a hash of lanes by name; an idle, unconfigured one is absent
-- waiting:<kind>:…    a lane's wait list, scored by ticket
-- lane-visits         lanes that have waiters and free slots, scored by when
-- lane-heads          lanes that have waiters, scored by their first ticket
-- idle-lanes          lanes that are kept for a while after their last use
--
-- A lane has these fields, all but the first three optional:
--   open, waiting         slots taken, and the length of the wait list
--   size                  unfinished messages that name it
--   limit                 the most slots
--   rate, period, window  the most starts in a period
--   paused
--   expected              it is on the visit list

local bulk = require("bulk")
local call = require("call")
local damage = require("damage")
local notify = require("notify")

local VISITS, HEADS, IDLE = call.key("lane-visits"), call.key("lane-heads"), call.key("idle-lanes")

local LANE = {
  limit = "number",
  rate = "number",
  period = "number",
  window = "table",
  credit = "number",
  webhook_bytes = "number",
  ended_at = "number",
  retrying = "number",
  origin = "string",
}

local lanes = {
  FRONT = 0, -- a ticket ahead of all others
  FOR_EVER = math.huge,
  visits_key = VISITS,
}

local visits, heads, idle = bulk.sorted_set(VISITS), bulk.sorted_set(HEADS), bulk.sorted_set(IDLE)
local kinds, changed, new_head, expired = {}, {}, {}, {}
local arrivals = {} -- by lane, the tickets and ids that its wait list does not have yet
local last_ticket, quiet

-- A lane that is damaged starts again from its wait list, with the safest limit.
local function decode(packed, id)
  local lane = damage.unpack(packed, LANE)
  if lane and damage.is_count(lane.open) and damage.is_count(lane.waiting) and type(lane.size) == "number" then
    return lane
  end
  local waiting = redis.call("ZCARD", call.key("waiting:" .. id))
  lane = { open = 0, waiting = waiting, size = waiting, limit = 1, created = call.now, updated = call.now }
  lane.expected = true
  return lane
end

-- Declares a kind of lane, and returns the function that gets one by name.
--   kind.needed_until(lane)  for an idle lane: a time, FOR_EVER, or nil to drop it
--   kind.free_slots(lane)    optional, in place of the limit and rate; see lanes.free_slots
--   kind.on_waiters(lane)    optional, for a lane that has changed and has waiters
function lanes.kind(kind_name, kind)
  local key = call.key(kind_name .. "-lanes")
  local loaded = {}

  function kind.get(name)
    local lane = loaded[name]
    if not lane then
      local packed = redis.call("HGET", key, name)
      lane = packed and decode(packed, kind_name .. ":" .. name) or { open = 0, waiting = 0, size = 0 }
      lane.kind, lane.name = kind_name, name
      loaded[name], kind.changes = lane, kind.changes or bulk.hash(key)
    end
    return lane
  end

  kinds[kind_name] = kind
  return kind.get
end

function lanes.save(lane)
  changed[lane] = true
end

local function id_of(lane)
  return lane.kind .. ":" .. lane.name
end

local function wait_list_key(lane)
  return call.key("waiting:" .. id_of(lane))
end

-- Returns the key of a lane's wait list, once that has all its waiters.
local function wait_list(lane)
  local key, unwritten = wait_list_key(lane), arrivals[lane]
  for i = 1, unwritten and #unwritten or 0, 2 do
    call.write("ZADD", key, unwritten[i], unwritten[i + 1])
  end
  arrivals[lane] = nil
  return key
end

-- Returns how many may start now and, if time alone will change a 0, when.
function lanes.free_slots(lane)
  local own_rule = kinds[lane.kind].free_slots
  if own_rule then
    return own_rule(lane)
  end
  local free = lane.paused and 0 or (lane.limit or math.huge) - lane.open
  if free <= 0 then
    return 0
  elseif not lane.rate then
    return free
  end
  local remaining, reset = require("limiter").remaining(lane.window, lane.rate, lane.period)
  return math.min(free, remaining), reset
end

function lanes.take(lane)
  lane.open = lane.open + 1
  if lane.rate or (lane.window and require("limiter").is_open(lane.window, lane.period)) then
    lane.window = require("limiter").spend(lane.window, lane.period, 1)
  end
  changed[lane] = true
end

function lanes.release(lane)
  lane.open = lane.open > 0 and lane.open - 1 or 0 -- a count that was damaged has started again
  changed[lane] = true
end

local function next_ticket()
  last_ticket = (last_ticket or tonumber(redis.call("HGET", call.meta, "last_ticket")) or lanes.FRONT) + 1
  return last_ticket
end

-- Puts a message on the wait list: at the back, or where its ticket says.
function lanes.park(lane, id, ticket)
  if ticket or lane.waiting == 0 then
    new_head[lane] = true
  end
  lane.waiting = lane.waiting + call.write("ZADD", wait_list(lane), ticket or next_ticket(), id)
  changed[lane] = true
end

-- Parks a message that cannot be on the wait list already, so that many share one command.
function lanes.append(lane, id)
  local unwritten = arrivals[lane]
  if not unwritten then
    call.commits_to(wait_list_key(lane), "zset")
    unwritten = {}
    arrivals[lane], changed[lane], new_head[lane] = unwritten, true, new_head[lane] or lane.waiting == 0 or nil
  end
  local count = #unwritten
  unwritten[count + 1], unwritten[count + 2] = ("%d"):format(next_ticket()), id
  lane.waiting = lane.waiting + 1
end

-- Returns how many are ahead of a message on the wait list, or false if it is not there.
function lanes.place(lane, id)
  return redis.call("ZRANK", wait_list(lane), id)
end

-- Returns whether the message was on the wait list.
function lanes.withdraw(lane, id)
  if lane.waiting == 0 or call.write("ZREM", wait_list(lane), id) == 0 then
    return false
  end
  lane.waiting = lane.waiting - 1
  changed[lane], new_head[lane] = true, true
  return true
end

-- Takes up to count waiters from the front, and returns their ids and tickets.
function lanes.pop(lane, count)
  local ids, tickets = {}, {}
  local popped = call.write("ZPOPMIN", wait_list(lane), count)
  for i = 1, #popped / 2 do
    ids[i], tickets[i] = popped[2 * i - 1], popped[2 * i]
  end
  lane.waiting = #ids < count and 0 or math.max(lane.waiting - #ids, 0)
  changed[lane], new_head[lane] = true, true
  return ids, tickets
end

-- Returns the first waiter of each of the limit lanes whose first has waited longest.
function lanes.longest_waiting(limit)
  local ids = {}
  for i, id in ipairs(redis.call("ZRANGE", HEADS, 0, limit - 1)) do
    ids[i] = redis.call("ZRANGE", call.key("waiting:" .. id), 0, 0)[1]
  end
  return ids
end

local function due_lanes(list, limit, as_of)
  local due = {}
  for i, id in ipairs(bulk.due(list, limit, as_of)) do
    local kind_name, name = id:match("^(%a+):(.*)$")
    due[i] = kinds[kind_name].get(name)
    changed[due[i]] = true
  end
  return due
end

-- Returns up to limit lanes that are due a visit, longest overdue first. The
-- visitor finds out itself when the next one is, so nobody is notified.
function lanes.visit(limit)
  quiet = true
  local due, listed = due_lanes(VISITS, limit), {}
  for _, lane in ipairs(due) do
    listed[lane] = true
  end
  for lane in pairs(changed) do -- this script may have given them free slots
    if #due < limit and lane.waiting > 0 and not listed[lane] then
      due[#due + 1] = lane
    end
  end
  return due
end

-- Drops up to limit lanes that were last needed before as_of, unless they have
-- come back into use. Returns how many it looked at.
function lanes.forget_idle(limit, as_of)
  local due = due_lanes(IDLE, limit, as_of)
  for _, lane in ipairs(due) do
    expired[lane], idle[id_of(lane)] = true, false
  end
  return #due
end

-- A lane is on the visit list for as long as it has both waiters and free slots, so no
-- wake-up can be lost, whichever other lanes its waiters need.
local function plan_visit(lane)
  local at
  if lane.waiting > 0 then
    local free, reopens = lanes.free_slots(lane)
    at = free > 0 and call.now or reopens
    if kinds[lane.kind].on_waiters then
      kinds[lane.kind].on_waiters(lane)
    end
  end
  if at or lane.expected then
    visits[id_of(lane)] = at or false
  end
  if at and not quiet then
    notify("ready")
  end
  lane.expected = at and true
end

local function is_worth_storing(lane)
  if lane.open + lane.waiting + lane.size > 0 then
    return true
  end
  local needed_until = kinds[lane.kind].needed_until(lane)
  if needed_until == lanes.FOR_EVER then
    return true
  elseif needed_until and not expired[lane] then
    idle[id_of(lane)] = needed_until
    return true
  end
  return false
end

local function store(lane)
  local changes, name, keep = kinds[lane.kind].changes, lane.name, is_worth_storing(lane)
  lane.kind, lane.name = nil, nil
  changes[name] = keep and cmsgpack.pack(lane)
end

call.on_commit("state", function()
  for lane, unwritten in pairs(arrivals) do
    bulk.write("ZADD", wait_list_key(lane), unwritten)
  end
  for lane in pairs(new_head) do
    heads[id_of(lane)] = lane.waiting > 0 and bulk.first_score(wait_list_key(lane))
  end
  for lane in pairs(changed) do
    plan_visit(lane)
  end
  for lane in pairs(changed) do
    store(lane)
  end
  if last_ticket then
    call.write("HSET", call.meta, "last_ticket", last_ticket)
  end
end)

return lanes
