-- Event topics: one stream each, in which offset n is entry n-1.
--
-- topics         a hash of {first, next, bytes, largest, latest, oldest, counted} by name.
--                first is the oldest offset kept and next the one to be written;
--                largest is a record's size, latest a timestamp, and oldest the
--                time at which first was written. counted is how many of its bytes
--                are in the app's usage.
-- topic:<name>   entries of: written, latest (timestamp so far), timestamp, record

local call = require("call")

local TOPICS = call.key("topics")
local READ_BYTES, READ_COUNT = 4 * 1024 * 1024, 500
local WRITTEN, LATEST, TIMESTAMP, RECORD = 2, 4, 6, 8 -- their places among an entry's names and values

local topics = { key = TOPICS, RECORD_OVERHEAD_BYTES = constants.RECORD_OVERHEAD_BYTES }

-- Returns a topic. One that does not exist is empty, and has missing set.
function topics.get(name)
  local packed = redis.call("HGET", TOPICS, name)
  return packed and cmsgpack.unpack(packed)
    or { missing = true, first = 0, next = 0, bytes = 0, largest = 0, latest = 0 }
end

function topics.save(name, topic)
  call.count(call.meta, "topics_bytes", topic.bytes - (topic.counted or 0))
  topic.missing, topic.counted = nil, topic.bytes
  call.write("HSET", TOPICS, name, cmsgpack.pack(topic))
end

function topics.stream(name)
  return call.key("topic:" .. name)
end

function topics.entry_id(offset)
  return string.format("%d-1", offset)
end

local function range(name, offset, count)
  return redis.call("XRANGE", topics.stream(name), topics.entry_id(offset), "+", "COUNT", count)
end

local function decode(fields)
  return {
    written = fields[WRITTEN] + 0,
    latest = fields[LATEST] + 0,
    timestamp = fields[TIMESTAMP] + 0,
    record = fields[RECORD],
  }
end

-- Returns the entry at an offset, as {written, latest, timestamp, record}, or nil past the end.
function topics.entry(name, offset)
  local found = range(name, offset, 1)[1]
  return found and decode(found[2])
end

local bytes_left = READ_BYTES

-- Returns the fields of each entry in a page from an offset. A run's pages share one
-- budget in bytes, which a read of sharers topics divides among them.
local function read_fields(name, topic, offset, sharers)
  local page, allowance = {}, math.min(bytes_left, READ_BYTES / sharers)
  local wanted = math.min(math.ceil(READ_COUNT / sharers), topic.next - offset)
  while #page < wanted and allowance > 0 do
    -- No more at a time than would fit if all were as large as the largest.
    local before, count = #page, math.min(wanted - #page, math.ceil(allowance / (topic.largest + 1)))
    local entries = range(name, offset + before, count)
    if #entries == 0 then
      break
    end
    for i = 1, #entries do
      local fields = entries[i][2]
      page[before + i], allowance, bytes_left = fields, allowance - #fields[RECORD], bytes_left - #fields[RECORD]
    end
  end
  return page
end

-- Returns a page of a topic's oldest entries.
function topics.oldest_entries(name, topic)
  local entries = {}
  for i, fields in ipairs(read_fields(name, topic, topic.first, 1)) do
    entries[i] = decode(fields)
  end
  return entries
end

-- Returns why an offset cannot be read, or nil if it can.
function topics.rejection(name, topic, offset)
  if offset < topic.first or offset > topic.next then
    return { rejection = "out-of-range", topic = name, offset = offset, first = topic.first, next = topic.next }
  end
  return nil
end

-- Adds the page from an offset to pages, as {topic, offset, timestamps, records}, unless
-- it is empty. Returns the offset after it.
function topics.read(name, topic, offset, sharers, pages)
  local timestamps, records = {}, {}
  for i, fields in ipairs(read_fields(name, topic, offset, sharers)) do
    timestamps[i], records[i] = fields[TIMESTAMP] + 0, fields[RECORD]
  end
  if #records > 0 then
    pages[#pages + 1] = { name, offset, timestamps, records }
  end
  return offset + #records
end

return topics
