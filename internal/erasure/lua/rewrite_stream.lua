#!lua
-- Copies a page of a stream without some messages' responses and blobs, and after the
-- last page puts the copy in the stream's place. Redis cannot change an entry, and
-- keeps a deleted one's bytes, in memory and on disk, until its neighbours go too.
--
-- Input   {stream, copy, erased, after, lifetime}: the names of the stream, of its copy
--         and of a hash whose fields are the messages' ids; the last entry copied, or ""
-- Result  {after} while there is more, and then {swapped}, which is false if the stream
--         has lost an entry that the copy has

local blobs = require("blobs")
local call = require("call")
local damage = require("damage")

local ENTRIES_PER_READ = 16
local WORK_PER_RUN = 500 -- an entry and a kilobyte are one unit each

local stream, copy, erased, releases

local function is_erased(id)
  return type(id) == "string" and redis.call("HEXISTS", erased, id) == 1
end

-- Returns what takes the place of a response. A webhook's are listed one by one, as its
-- attempts are still shown, and Lua cannot decode them.
local function erased_response(id, response)
  if type(id) ~= "string" or type(response) ~= "string" or response == "" then
    return response
  end
  local listed = redis.call("HGET", erased, "response:" .. redis.sha1hex(response))
  if listed then
    return (select(2, cmsgpack.unpack(listed)))
  end
  local kind = redis.call("HGET", erased, id)
  return kind and kind ~= "webhook" and "" or response
end

-- Each changes one item of a history entry's field, and returns whether it did.
local edits = {}

function edits.events(event)
  local before = event[4]
  event[4] = erased_response(event[1], before)
  return event[4] ~= before
end

-- The blob is released at the swap, as until then a trim may release it.
function edits.retired(retired, entry_id)
  if not retired[2] or not is_erased(retired[1]) then
    return false
  end
  call.write("RPUSH", releases, cmsgpack.pack(entry_id, retired[2]))
  retired[2] = nil
  return true
end

local function edited(entry_id, packed, edit)
  local items, changed = edit and damage.unpack(packed, {}), false
  for _, item in ipairs(items or {}) do
    changed = type(item) == "table" and edit(item, entry_id) or changed
  end
  return changed and cmsgpack.pack(items) or packed
end

-- Returns the work it took.
local function copy_entry(id, fields)
  local work = 1
  for i = 2, #fields, 2 do
    work, fields[i] = work + #fields[i] / 1024, edited(id, fields[i], edits[fields[i - 1]])
  end
  if fields[3] == "response" then -- a dead letter
    fields[4] = erased_response(fields[2], fields[4])
  end
  call.write("XADD", copy, id, unpack(fields))
  return work
end

local function info_of(key)
  local reply, info = redis.call("XINFO", "STREAM", key), {}
  for i = 1, #reply, 2 do
    info[reply[i]] = reply[i + 1]
  end
  return info
end

local function swap()
  local first = redis.call("XRANGE", stream, "-", "+", "COUNT", 1)[1]
  if not first then
    return true
  end
  local info = info_of(stream)
  call.write("XTRIM", copy, "MINID", first[1])
  if redis.call("XLEN", copy) ~= info.length then
    return false
  end
  for _, packed in ipairs(redis.call("LRANGE", releases, 0, -1)) do
    local entry_id, blob = cmsgpack.unpack(packed)
    if #redis.call("XRANGE", copy, entry_id, entry_id) > 0 then
      blobs.release(blob)
    end
  end
  call.write("XSETID", copy, info["last-generated-id"], "ENTRIESADDED", info["entries-added"])
  call.write("PERSIST", copy)
  call.write("UNLINK", stream)
  call.write("RENAME", copy, stream)
  return true
end

return call.once(function(input)
  stream, copy, erased = call.key(input.stream), call.key(input.copy), call.key(input.erased)
  releases = copy .. ":releases"

  local after, work = input.after, 0
  while work < WORK_PER_RUN do
    local entries = redis.call("XRANGE", stream, after == "" and "-" or "(" .. after, "+", "COUNT", ENTRIES_PER_READ)
    if #entries == 0 then
      local swapped = swap()
      call.write("UNLINK", copy, releases)
      return { swapped = swapped }
    end
    for _, entry in ipairs(entries) do
      after, work = entry[1], work + copy_entry(entry[1], entry[2])
    end
  end
  call.write("PEXPIRE", copy, input.lifetime)
  call.write("PEXPIRE", releases, input.lifetime)
  return { after = after }
end)
