#!lua flags=allow-oom
-- Reads a page of the dead letters that are to move to the database. From here on,
-- removing one leaves a tombstone. The first page also has the tombstones whose
-- documents can be deleted.
--
-- Input   {kind, token, force, after, documents}: force disregards the lock, after is the
--         last page's, and documents is how many the database has
-- Result  {letters = [{id, response, view}], tombstones, after, more, epoch}, or
--         {busy} if another node is at it

local bulk = require("bulk")
local call = require("call")
local dead_letters = require("dead_letters")
local history = require("history")
local locks = require("locks")
local messages = require("messages")

local LOCK_MS = 5000
local MAX_LETTERS, MAX_BYTES, ENTRIES_PER_READ = 128, 256 * 1024, 16
local MAX_TOMBSTONES = 1024

local list
local letters, bytes = {}, 0

local function is_full()
  return #letters >= MAX_LETTERS or bytes >= MAX_BYTES
end

local function add(entry)
  local _, id, _, response = unpack(entry[2])
  local message = messages.expect(id)
  letters[#letters + 1] = { id = entry[1], response = response, view = messages.view(message) }
  bytes = bytes + #message.record + #response
end

-- Returns the id of the last that it added, or after.
local function add_new(after)
  while not is_full() do
    local entries = redis.call("XRANGE", list.key, "(" .. after, "+", "COUNT", ENTRIES_PER_READ)
    local ids = {}
    for i, entry in ipairs(entries) do
      ids[i] = entry[2][2]
    end
    messages.load(ids)
    for _, entry in ipairs(entries) do
      add(entry)
      after = entry[1]
    end
    if #entries < ENTRIES_PER_READ then
      break
    end
  end
  return after
end

-- A running export still reads the letters that have been removed since it began.
local function due_tombstones()
  local export = locks.holder(locks.key("export"))
  return bulk.due(list.tombstones_key, MAX_TOMBSTONES, export and history.time_of(export) - 1 or "+inf")
end

return call.once(function(input)
  list = dead_letters.of_kind(input.kind)
  local holder = locks.holder(list.lock_key)
  if holder and holder ~= input.token and not input.force then
    return { busy = true }
  end
  -- The first move finds no documents, unless they come from a store that was lost.
  if redis.call("HEXISTS", call.meta, list.field("dead_taken")) == 0 then
    local taken = input.documents > 0 and call.now .. "-0" or "0-0"
    call.write("HSET", call.meta, list.field("dead_taken"), taken, list.field("dead_moved"), input.documents)
  end
  local tombstones = input.after and {} or due_tombstones()
  local from = input.after or redis.call("HGET", call.meta, list.field("dead_passed")) or "0-0"
  local after = add_new(from)

  if after ~= from and not list.has_reached("dead_taken", after) then
    call.write("HSET", call.meta, list.field("dead_taken"), after)
  end
  if #letters + #tombstones > 0 then
    call.write("SET", list.lock_key, input.token, "PX", LOCK_MS)
  end
  local epoch = list.number("dead_epoch")
  return { letters = letters, tombstones = tombstones, after = after, more = is_full(), epoch = epoch }
end)
