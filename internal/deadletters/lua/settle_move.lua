#!lua flags=allow-oom
-- Follows a transaction that has written dead letters to the database, and deleted
-- those with tombstones. It may come late, or after another node's for the same letters.
--
-- Input   {kind, letters = [{id, note}], tombstones, epoch, grace, release}: grace is
--         how long a spent tombstone stays, and release is the lock's token
-- Result  whether there are more spent tombstones to drop

local bulk = require("bulk")
local call = require("call")
local dead_letters = require("dead_letters")
local locks = require("locks")
local messages = require("messages")

-- Each is given a letter's message and its owner's note.
local plugins = require("plugins.dead_letter_moving")

local MAX_FORGOTTEN = 256

local list

local function set_mark(field, mark)
  call.write("HSET", call.meta, list.field(field), string.format("%.0f", mark))
end

local function tell_owner(message, note)
  for _, on_moving in ipairs(plugins) do
    on_moving(message, note)
  end
end

local function settle(letters)
  local entries, ids, last = {}, {}, nil
  for i, letter in ipairs(letters) do
    entries[i] = list.entry(letter.id)
    ids[#ids + 1] = entries[i] and entries[i][2][2] or nil
  end
  messages.load(ids)
  for i, letter in ipairs(letters) do
    if entries[i] then
      if letter.note then
        tell_owner(messages.expect(entries[i][2][2]), letter.note)
      end
      list.move(entries[i])
    end
    last = letter.id
  end
  if last and not list.has_reached("dead_passed", last) then
    call.write("HSET", call.meta, list.field("dead_passed"), last)
  end
end

local function spend(tombstones)
  if #tombstones == 0 then
    return
  end
  local mark = math.max(call.now, list.number("dead_spent") + 1)
  set_mark("dead_spent", mark)
  for _, id in ipairs(tombstones) do
    if call.write("ZREM", list.tombstones_key, id) == 1 then
      call.write("ZADD", list.spent_key, mark, id)
    end
  end
end

local function forget(grace)
  local ids = bulk.due(list.spent_key, MAX_FORGOTTEN, grace > 0 and call.now - grace or "+inf")
  if #ids > 0 then
    set_mark("dead_forgotten", tonumber(redis.call("ZSCORE", list.spent_key, ids[#ids])))
  end
  for _, id in ipairs(ids) do
    call.write("ZREM", list.spent_key, id)
  end
  return #ids == MAX_FORGOTTEN
end

return call.once(function(input)
  list = dead_letters.of_kind(input.kind)
  if input.epoch == list.number("dead_epoch") then
    settle(input.letters or {})
    spend(input.tombstones or {})
  end
  local more = forget(input.grace)
  if input.release then
    locks.extend(list.lock_key, input.release, 0)
  end
  return more
end)
