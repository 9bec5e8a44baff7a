-- Messages, as two hashes keyed by id.
--
-- records  written once: format, first history entry, due time, route, content.
--          The content is opaque; see routes.lua for the route.
-- states   written when something has happened, so a waiting message has none;
--          see states.lua

local bulk = require("bulk")
local call = require("call")
local damage = require("damage")
local history = require("history")
local routes = require("routes")
local states = require("states")

local RECORDS = call.commits_to(call.key("records"), "hash")
local STATES = call.commits_to(call.key("states"), "hash")
local OVERHEAD_BYTES = 240 -- Redis's own cost for a message, as measured

local messages = {}

local loaded, created, changed = {}, {}, {}

-- A table of more than these 16 fields would be twice the size.
local function new_message(id, route, state)
  return {
    id = id,
    record = false,
    route = route,
    fetcher = route.fetcher,
    bytes = OVERHEAD_BYTES + route.size,
    first_entry = false,
    phase = state.phase,
    due = state.due,
    last_entry = state.last_entry,
    retried = state.retried,
    lost_leases = state.lost_leases,
    lease = state.lease,
    holds_queue = route.queue ~= nil and state.holds_queue,
    dead_letter = state.dead_letter,
    damage = state.damage or false,
    logged = false,
  }
end

local heads, last_head_length = {}, 0

-- Returns {first_entry, due, route}, or nil if the record is damaged. Messages that were
-- published together share all three, which are then found as routes.read finds a route.
local function read_head(record)
  local head = heads[record:sub(1, last_head_length)]
  if head then
    return head
  end
  local ok, after, _, first_entry, due = pcall(cmsgpack.unpack_limit, record, 3)
  local route = ok and after > 0 and damage.is_entry_id(first_entry) and damage.is_count(due)
    and routes.read(record, after)
  if route then
    head, last_head_length = { first_entry = first_entry, due = due, route = route }, after + #route.packed
    heads[record:sub(1, last_head_length)] = head
  end
  return head
end

local function stand_in_head(id, state)
  local stand_ins = require("stand_ins")
  return { first_entry = stand_ins.ENTRY, due = call.now, route = state and state.route or stand_ins.route(id) }
end

local function decode(id, record, packed_state)
  local state, found_head = packed_state and states.decode(packed_state), record and read_head(record)
  local head, has_state = found_head or stand_in_head(id, state), state and state.is_whole
  local m = new_message(id, head.route, has_state and state or states.FIRST)
  m.record, m.first_entry = found_head and record or "", head.first_entry
  if not found_head then
    m.damage = m.damage
      or "the message's record " .. (record and "in the store is damaged" or "is missing from the store")
  end
  if not has_state then
    m.due, m.last_entry = head.due, head.first_entry
    if state then
      m.damage = m.damage or "the message's state in the store is damaged"
      require("stand_ins").infer_state(m)
    end
  end
  return m
end

local function unread_among(ids)
  local unread, count = {}, 0
  for i = 1, #ids do
    if loaded[ids[i]] == nil then
      unread[count + 1], count = ids[i], count + 1
    end
  end
  return unread
end

-- Reads up to 7,000 messages in two commands, ahead of messages.get.
function messages.load(ids)
  local unread = unread_among(ids)
  if #unread == 0 then
    return
  end
  local found_records = redis.call("HMGET", RECORDS, unpack(unread))
  local found_states = redis.call("HMGET", STATES, unpack(unread))
  for i = 1, #unread do
    local id, record, state = unread[i], found_records[i], found_states[i]
    loaded[id] = (record or state) and decode(id, record, state)
  end
end

-- Does as messages.load, but reads no record of a message that is leased, since its
-- state has the route. Such a message has no record and no first_entry.
function messages.load_leased(ids)
  local unread = unread_among(ids)
  local found_states = #unread > 0 and redis.call("HMGET", STATES, unpack(unread))
  for i = 1, #unread do
    local state = found_states[i] and states.decode(found_states[i])
    if state and state.is_whole and state.lease and state.route then
      loaded[unread[i]] = new_message(unread[i], state.route, state)
    end
  end
  messages.load(unread)
end

-- Returns a message, or false if there is none.
function messages.get(id)
  if loaded[id] == nil then
    messages.load({ id })
  end
  return loaded[id]
end

-- Returns a message that must exist, as its id is waiting or leased, or else a
-- stand-in for it. lane is the one whose wait list it has just come off, if any.
function messages.expect(id, lane)
  local message = messages.get(id) or decode(id, false, false)
  loaded[id] = message
  if message.damage and lane then
    require("stand_ins").note_lane(message, lane)
  end
  return message
end

-- Returns the next cursor, and a page of the messages in any phase.
function messages.scan(cursor, count)
  local next_cursor, pairs_found = unpack(redis.call("HSCAN", RECORDS, cursor, "COUNT", count))
  local found = {}
  for i = 1, #pairs_found, 2 do
    local id = pairs_found[i]
    found[#found + 1] = decode(id, pairs_found[i + 1], redis.call("HGET", STATES, id))
  end
  return next_cursor, found
end

-- Returns the earliest due time of messages in flight, without reading their records.
function messages.earliest_due(ids)
  local earliest = math.huge
  for _, state in ipairs(#ids > 0 and redis.call("HMGET", STATES, unpack(ids)) or {}) do
    local _, _, _, due = pcall(cmsgpack.unpack_limit, state, 2)
    earliest = damage.is_count(due) and math.min(earliest, due) or earliest
  end
  return earliest
end

function messages.is_pending(message)
  return message and (message.phase == "waiting" or message.phase == "in-flight")
end

-- Returns the route at the head of a draft's record.
function messages.route_of(draft)
  return routes.read(draft.record, 0)
end

-- Notes in a draft's route what could not be known before this script ran.
function messages.add_to_route(draft, field, value)
  local route = messages.route_of(draft)
  draft.record = routes.with(route, { [field] = value }).packed .. draft.record:sub(#route.packed + 1)
end

function messages.create(draft, due)
  local message = new_message(draft.id, routes.read(draft.record, 0), states.FIRST)
  message.record, message.due = draft.record, due
  loaded[draft.id], created[#created + 1] = message, message
  return message
end

function messages.save(message)
  if changed[#changed] ~= message then -- one that is listed twice is only written twice
    changed[#changed + 1] = message
  end
end

-- Describes a message to Go, which decodes the record itself.
function messages.view(m)
  local record = m.record or redis.call("HGET", RECORDS, m.id) or ""
  local dead_letter, found_damage, has_turn = m.dead_letter or "", m.damage or "", not not m.holds_queue
  return { m.id, record, m.phase, m.due, m.last_entry, m.retried, m.lost_leases, dead_letter, found_damage, has_turn }
end

local function write_records()
  local fields, first_entry, due, head = {}, nil, nil, nil
  for i = 1, #created do
    local message = created[i]
    if message.due ~= due or message.first_entry ~= first_entry then
      first_entry, due = message.first_entry, message.due
      head = cmsgpack.pack(call.FORMAT, first_entry or history.entry, due)
    end
    message.record = head .. message.record
    fields[2 * i - 1], fields[2 * i] = message.id, message.record
    if message.route.holds_up then
      messages.save(message) -- it holds a slot from the start
    end
  end
  bulk.write("HSET", RECORDS, fields)
end

local function write_states()
  local fields = {}
  for i = 1, #changed do
    local message = changed[i]
    if message.logged then
      message.last_entry = history.entry
    end
    fields[2 * i - 1], fields[2 * i] = message.id, states.encode(message)
  end
  bulk.write("HSET", STATES, fields)
end

call.on_commit("state", function()
  write_records()
  write_states()
end)

return messages
