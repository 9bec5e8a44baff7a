-- A message's state, as it is stored: the values of FIRST in the order below. While
-- the message holds a slot, they are followed by its damage and a copy of its route,
-- so that the slot can be returned whatever becomes of the record.
--
-- Messages that move together have the same state, so it is seldom coded twice.

local damage = require("damage")
local routes = require("routes")

local PHASES = {
  waiting = true,
  ["in-flight"] = true,
  cancelling = true,
  delivered = true,
  cancelled = true,
  dead = true,
}

local states = {
  FIRST = {
    phase = "waiting",
    due = false,
    last_entry = false,
    retried = 0,
    lost_leases = 0,
    lease = false,
    holds_queue = false,
    dead_letter = false,
  },
}

local function is_optional_text(value)
  return not value or type(value) == "string"
end

local function decode(packed)
  local ok, after, phase, due, last_entry, retried, lost_leases, lease, holds_queue, dead_letter, found_damage =
    pcall(cmsgpack.unpack_limit, packed, 9)
  return {
    is_whole = ok and PHASES[phase] and damage.is_entry_id(last_entry)
      and damage.is_count(due) and damage.is_count(retried) and damage.is_count(lost_leases)
      and is_optional_text(lease) and is_optional_text(dead_letter) and is_optional_text(found_damage),
    phase = phase,
    due = due,
    last_entry = last_entry,
    retried = retried,
    lost_leases = lost_leases,
    lease = lease,
    holds_queue = holds_queue,
    dead_letter = dead_letter,
    damage = found_damage,
    route = ok and after > 0 and routes.read(packed, after),
  }
end

local decoded = {}

-- Returns a state, which must not be changed. Unless it is_whole, only its route can be trusted.
function states.decode(packed)
  local state = decoded[packed] or decode(packed)
  decoded[packed] = state
  return state
end

local function encode(m)
  local packed =
    cmsgpack.pack(m.phase, m.due, m.last_entry, m.retried, m.lost_leases, m.lease, m.holds_queue, m.dead_letter)
  if m.lease or m.holds_queue or m.route.holds_up or m.damage then
    return packed .. cmsgpack.pack(m.damage) .. m.route.packed
  end
  return packed
end

local last, last_packed = {}, nil

function states.encode(m)
  local is_like_last = m.due == last.due and m.route == last.route and m.phase == last.phase
    and m.last_entry == last.last_entry and m.retried == last.retried and m.lost_leases == last.lost_leases
    and m.lease == last.lease and m.holds_queue == last.holds_queue and m.dead_letter == last.dead_letter
    and m.damage == last.damage
  if not is_like_last then
    last, last_packed = m, encode(m)
  end
  return last_packed
end

return states
