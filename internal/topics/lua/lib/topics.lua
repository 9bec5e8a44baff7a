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
  return string.format("%.0f-1", offset)
end

-- Returns up to count entries from an offset, as {written, latest, timestamp, record}.
function topics.entries(name, offset, count)
  local entries = {}
  for i, entry in ipairs(redis.call("XRANGE", topics.stream(name), topics.entry_id(offset), "+", "COUNT", count)) do
    local _, written, _, latest, _, timestamp, _, record = unpack(entry[2])
    entries[i] = { written = written + 0, latest = latest + 0, timestamp = timestamp + 0, record = record }
  end
  return entries
end

local bytes_left = READ_BYTES

-- Returns a page of entries from an offset. A run's pages share one budget in
-- bytes, which a read of sharers topics divides among them.
function topics.page(name, topic, offset, sharers)
  local page, allowance = {}, math.min(bytes_left, READ_BYTES / sharers)
  local wanted = math.min(math.ceil(READ_COUNT / sharers), topic.next - offset)
  while #page < wanted and allowance > 0 do
    -- No more at a time than would fit if all were as large as the largest.
    local count = math.min(wanted - #page, math.ceil(allowance / (topic.largest + 1)))
    local entries = topics.entries(name, offset + #page, count)
    if #entries == 0 then
      break
    end
    for _, entry in ipairs(entries) do
      page[#page + 1], allowance, bytes_left = entry, allowance - #entry.record, bytes_left - #entry.record
    end
  end
  return page
end

-- Returns why an offset cannot be read, or nil if it can.
function topics.rejection(name, topic, offset)
  if offset < topic.first or offset > topic.next then
    return { rejection = "out-of-range", topic = name, offset = offset, first = topic.first, next = topic.next }
  end
  return nil
end

-- Adds a page from an offset to records, as {topic, offset, timestamp, record},
-- and returns the offset after it.
function topics.read(name, topic, offset, sharers, records)
  for _, entry in ipairs(topics.page(name, topic, offset, sharers)) do
    records[#records + 1] = { name, offset, entry.timestamp, entry.record }
    offset = offset + 1
  end
  return offset
end

return topics
