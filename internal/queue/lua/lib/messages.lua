-- Messages, as two hashes keyed by id.
--
-- records  written once: format, first history entry, due time, route, content.
--          The route is what scripts need to know; the content is opaque.
-- states   written when something has happened, so a waiting message has none.
--          While the message holds a slot, it ends in a copy of the route, so
--          that the slot can be returned whatever becomes of the record.

local bulk = require("bulk")
local call = require("call")
local damage = require("damage")
local fetchers = require("fetchers")
local history = require("history")
local stand_ins = require("stand_ins")

local RECORDS, STATES = call.key("records"), call.key("states")
local OVERHEAD_BYTES = 240 -- Redis's own cost for a message, as measured
local PHASES = {
  waiting = true,
  ["in-flight"] = true,
  cancelling = true,
  delivered = true,
  cancelled = true,
  dead = true,
}

local messages = {}

local records, states = bulk.hash(RECORDS), bulk.hash(STATES)
local loaded, created, changed = {}, {}, {}

local function new_message(id, record, route, first_entry, due)
  return {
    id = id,
    record = record,
    route = route,
    fetcher = fetchers.of(route),
    bytes = OVERHEAD_BYTES + route.size,
    phase = "waiting",
    due = due,
    first_entry = first_entry,
    last_entry = first_entry,
    retried = 0,
    lost_leases = 0,
    lease = false,
    holds_queue = false,
    dead_letter = false,
    damage = false,
    logged = false,
  }
end

local function decode_record(id, record, state)
  local ok, _, _, first_entry, due, route = pcall(cmsgpack.unpack_limit, record, 4)
  if ok and damage.is_entry_id(first_entry) and damage.is_count(due) and stand_ins.is_route(route) then
    return new_message(id, record, route, first_entry, due)
  end
  local m = new_message(id, "", stand_ins.route(id, state), stand_ins.ENTRY, call.now)
  m.damage = "the message's record " .. (record and "in the store is damaged" or "is missing from the store")
  return m
end

local function is_optional_text(value)
  return not value or type(value) == "string"
end

local function decode_state(m, state)
  local ok, _, phase, due, last_entry, retried, lost_leases, lease, holds_queue, dead_letter, found_damage =
    pcall(cmsgpack.unpack_limit, state, 9)
  if ok and PHASES[phase] and damage.is_entry_id(last_entry)
    and damage.is_count(due) and damage.is_count(retried) and damage.is_count(lost_leases)
    and is_optional_text(lease) and is_optional_text(dead_letter) and is_optional_text(found_damage) then
    m.phase, m.due, m.last_entry, m.retried, m.lost_leases = phase, due, last_entry, retried, lost_leases
    m.lease, m.holds_queue, m.dead_letter = lease, m.route.queue ~= nil and holds_queue, dead_letter
    m.damage = found_damage or m.damage
  else
    m.damage = m.damage or "the message's state in the store is damaged"
    stand_ins.infer_state(m)
  end
end

local function decode(id, record, state)
  local m = decode_record(id, record, state)
  if state then
    decode_state(m, state)
  end
  return m
end

local function encode_state(m)
  local state =
    cmsgpack.pack(m.phase, m.due, m.last_entry, m.retried, m.lost_leases, m.lease, m.holds_queue, m.dead_letter)
  if m.lease or m.holds_queue or m.route.holds_up or m.damage then
    return state .. cmsgpack.pack(m.damage, m.route)
  end
  return state
end

-- Reads up to 7,000 messages in two commands, ahead of messages.get.
function messages.load(ids)
  local unread = {}
  for _, id in ipairs(ids) do
    if loaded[id] == nil then
      unread[#unread + 1] = id
    end
  end
  if #unread == 0 then
    return
  end
  local found_records = redis.call("HMGET", RECORDS, unpack(unread))
  local found_states = redis.call("HMGET", STATES, unpack(unread))
  for i, id in ipairs(unread) do
    loaded[id] = (found_records[i] or found_states[i]) and decode(id, found_records[i], found_states[i])
  end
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
    stand_ins.note_lane(message, lane)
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
  draft.route = draft.route or select(2, cmsgpack.unpack_one(draft.record))
  return draft.route
end

-- Notes in a draft's route what could not be known before this script ran.
function messages.add_to_route(draft, field, value)
  local content_offset, route = cmsgpack.unpack_one(draft.record)
  route[field] = value
  draft.route, draft.record = route, cmsgpack.pack(route) .. draft.record:sub(content_offset + 1)
end

function messages.create(draft, due)
  local message = new_message(draft.id, draft.record, messages.route_of(draft), false, due)
  loaded[draft.id], created[#created + 1] = message, message
  return message
end

function messages.save(message)
  changed[message.id] = message
end

function messages.delete(id)
  records[id], states[id] = false, false
end

-- Describes a message to Go, which decodes the record itself.
function messages.view(m)
  local dead_letter, found_damage, has_turn = m.dead_letter or "", m.damage or "", not not m.holds_queue
  return { m.id, m.record, m.phase, m.due, m.last_entry, m.retried, m.lost_leases, dead_letter, found_damage, has_turn }
end

call.on_commit("state", function()
  local entry = history.entry
  for _, message in ipairs(created) do
    message.record = cmsgpack.pack(call.FORMAT, message.first_entry or entry, message.due) .. message.record
    records[message.id] = message.record
    if message.route.holds_up then
      changed[message.id] = message -- it holds a slot from the start
    end
  end
  for id, message in pairs(changed) do
    if message.logged then
      message.last_entry = entry
    end
    states[id] = encode_state(message)
  end
end)

return messages
