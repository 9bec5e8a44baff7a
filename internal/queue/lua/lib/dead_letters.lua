-- Dead letters: a stream of {message id, last response}. The message itself
-- stays where it was until its dead letter is removed, or moves to the database.
--
-- Removing a letter that the database may have leaves a tombstone, in one of
--
-- tombstones        by the time of the removal, until its document is deleted
-- spent-tombstones  by a mark, which grows with time, for a few seconds more
--
-- and these fields of meta follow the moves:
--
-- dead_taken      the last letter that has been read for the database; absent before the first move
-- dead_moved      how many letters only the database has
-- dead_spent      the highest mark given to a tombstone
-- dead_forgotten  the highest mark of one that has been dropped
-- dead_passed     the last letter that has moved
-- dead_epoch      how often the database has been given up for lost
--
-- This module is the app's own list. Deliveries to customers have a second one, whose
-- keys and fields start with its kind.

local call = require("call")
local history = require("history")
local messages = require("messages")
local notify = require("notify")
local usage = require("usage")

local function new_list(kind)
  local DEAD = call.key(kind .. "dead")
  local TOMBSTONES, SPENT = call.key(kind .. "tombstones"), call.key(kind .. "spent-tombstones")

  local list = { key = DEAD, tombstones_key = TOMBSTONES, spent_key = SPENT }
  list.lock_key = call.key(kind .. "letter-mover") -- only spares other nodes the same work
  local removed, moved = {}, 0

  function list.field(name)
    return kind .. name
  end

  -- Returns the dead letter's id: wanted_id, if given and the stream can still take it.
  function list.add(message, response, wanted_id)
    usage.add("dead", message.bytes + #response)
    if call.has_database then
      notify("dead")
    end
    local id = wanted_id and redis.pcall("XADD", DEAD, wanted_id, "id", message.id, "response", response)
    return type(id) == "string" and id or call.append(DEAD, "id", message.id, "response", response)
  end

  -- Returns one of the numbers in meta.
  function list.number(field)
    return tonumber(redis.call("HGET", call.meta, kind .. field)) or 0
  end

  -- Returns how many there are, in both places.
  function list.count()
    return redis.call("XLEN", DEAD) + math.max(list.number("dead_moved"), 0)
  end

  -- Returns whether an id is no later than the one in a field of meta.
  function list.has_reached(field, id)
    local last_time, last_place = (redis.call("HGET", call.meta, kind .. field) or ""):match("^(%d+)%-(%d+)$")
    local time, place = id:match("^(%d+)%-(%d+)$")
    return last_time ~= nil and (tonumber(time) < tonumber(last_time)
      or (tonumber(time) == tonumber(last_time) and tonumber(place) <= tonumber(last_place)))
  end

  -- Returns the stream's entry for a dead letter, or false.
  function list.entry(id)
    local entry = redis.call("XRANGE", DEAD, id, id)[1]
    return entry ~= nil and not removed[entry[1]] and entry
  end

  local function take_out(entry)
    local _, id, _, response = unpack(entry[2])
    local message = messages.expect(id)
    usage.add("dead", -message.bytes - #response)
    history.retire(message)
    removed[entry[1]] = true
    return message
  end

  -- Lets go of an entry whose letter the database has.
  function list.move(entry)
    take_out(entry)
    moved = moved + 1
  end

  -- Returns the dead letter's message, or else false and why: "not-found", or
  -- "read-again" if it may be in the database and copy does not show that it is.
  --
  -- copy is {read_at, message, run}, from a caller that found the letter in the database.
  -- The message of such a letter has only its id, route.run and is_moved.
  function list.remove(id, copy)
    local entry, is_taken = list.entry(id), list.has_reached("dead_taken", id)
    if entry then
      if is_taken then
        call.write("ZADD", TOMBSTONES, call.now, entry[1])
      end
      return take_out(entry)
    elseif not is_taken or redis.call("ZSCORE", TOMBSTONES, id) or redis.call("ZSCORE", SPENT, id) then
      return false, "not-found"
    elseif not copy or copy.read_at < list.number("dead_forgotten") then
      return false, "read-again"
    end
    call.write("ZADD", TOMBSTONES, call.now, id)
    moved = moved - 1
    return { id = copy.message, route = { run = copy.run }, is_moved = true }
  end

  -- Removes a dead letter that is being retried, and notes when as its due time.
  function list.replace(id, copy)
    local message, rejection = list.remove(id, copy)
    if message and not message.is_moved then
      message.due = call.now
      messages.save(message)
    end
    return message, rejection
  end

  -- Not before, as an entry cannot be put back if the script fails.
  call.on_commit("state", function()
    for id in pairs(removed) do
      call.write("XDEL", DEAD, id)
    end
    if moved ~= 0 then
      call.count(call.meta, kind .. "dead_moved", moved)
    end
  end)

  return list
end

local dead_letters = new_list("")
local lists = { [""] = dead_letters }

function dead_letters.of_kind(kind)
  lists[kind] = lists[kind] or new_list(kind)
  return lists[kind]
end

function dead_letters.of_webhooks()
  return dead_letters.of_kind("webhook-")
end

return dead_letters
