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

local call = require("call")
local history = require("history")
local messages = require("messages")
local notify = require("notify")
local usage = require("usage")

local DEAD, TOMBSTONES, SPENT = call.key("dead"), call.key("tombstones"), call.key("spent-tombstones")

local dead_letters = { key = DEAD, tombstones_key = TOMBSTONES, spent_key = SPENT }
local removed, moved = {}, 0

-- Returns the dead letter's id: wanted_id, if given and the stream can still take it.
function dead_letters.add(message, response, wanted_id)
  usage.add("dead", message.bytes + #response)
  if call.has_database then
    notify("dead")
  end
  local id = wanted_id and redis.pcall("XADD", DEAD, wanted_id, "id", message.id, "response", response)
  return type(id) == "string" and id or call.append(DEAD, "id", message.id, "response", response)
end

-- Returns one of the numbers in meta.
function dead_letters.number(field)
  return tonumber(redis.call("HGET", call.meta, field)) or 0
end

-- Returns how many there are, in both places.
function dead_letters.count()
  return redis.call("XLEN", DEAD) + math.max(dead_letters.number("dead_moved"), 0)
end

-- Returns whether an id is no later than the one in a field of meta.
function dead_letters.has_reached(field, id)
  local last_time, last_place = (redis.call("HGET", call.meta, field) or ""):match("^(%d+)%-(%d+)$")
  local time, place = id:match("^(%d+)%-(%d+)$")
  return last_time ~= nil and (tonumber(time) < tonumber(last_time)
    or (tonumber(time) == tonumber(last_time) and tonumber(place) <= tonumber(last_place)))
end

-- Returns the stream's entry for a dead letter, or false.
function dead_letters.entry(id)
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
function dead_letters.move(entry)
  take_out(entry)
  moved = moved + 1
end

-- Returns the dead letter's message, or else false and why: "not-found", or
-- "read-again" if it may be in the database and copy does not show that it is.
--
-- copy is {read_at, message, run}, from a caller that found the letter in the database.
-- The message of such a letter has only its id, route.run and is_moved.
function dead_letters.remove(id, copy)
  local entry, is_taken = dead_letters.entry(id), dead_letters.has_reached("dead_taken", id)
  if entry then
    if is_taken then
      call.write("ZADD", TOMBSTONES, call.now, entry[1])
    end
    return take_out(entry)
  elseif not is_taken or redis.call("ZSCORE", TOMBSTONES, id) or redis.call("ZSCORE", SPENT, id) then
    return false, "not-found"
  elseif not copy or copy.read_at < dead_letters.number("dead_forgotten") then
    return false, "read-again"
  end
  call.write("ZADD", TOMBSTONES, call.now, id)
  moved = moved - 1
  return { id = copy.message, route = { run = copy.run }, is_moved = true }
end

-- Removes a dead letter that is being retried, and notes when as its due time.
function dead_letters.replace(id, copy)
  local message, rejection = dead_letters.remove(id, copy)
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
    call.count(call.meta, "dead_moved", moved)
  end
end)

return dead_letters
