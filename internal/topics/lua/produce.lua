#!lua
-- Appends records to their topics, all or none, creating the topics if need be.
--
-- Input   [{topic, record, timestamp, offset}]. Only an import gives offsets, and
--         it may leave out the record, to say where an empty topic stands.
-- Result  {receipts = [{offset, timestamp}]} or {rejection}

local call = require("call")
local notify = require("notify")
local topics = require("topics")

local function append(name, topic, record, timestamp)
  topic.latest, topic.oldest = math.max(topic.latest, timestamp), topic.oldest or call.now
  call.write("XADD", topics.stream(name), topics.entry_id(topic.next),
    "written", call.now, "latest", topic.latest, "timestamp", timestamp, "record", record)
  topic.next, topic.largest = topic.next + 1, math.max(topic.largest, #record)
  topic.bytes = topic.bytes + #record + topics.RECORD_OVERHEAD_BYTES
end

-- Offsets are dense, so a topic that is to go on further ahead starts afresh there.
local function skip_to(name, topic, offset)
  call.write("UNLINK", topics.stream(name))
  topic.first, topic.next, topic.bytes, topic.oldest = offset, offset, 0, nil
end

-- An import may repeat what a topic holds, and go on from there, but no more.
local function contradicts(r, topic)
  if not r.record then
    return r.offset > topic.next and topic.next > topic.first
  end
  local held = r.offset >= topic.first and r.offset < topic.next and topics.entries(r.topic, r.offset, 1)[1]
  return held and (held.record ~= r.record or held.timestamp ~= r.timestamp)
end

return call.once(function(records)
  local touched, left = {}, constants.MAX_TOPICS - redis.call("HLEN", topics.key)
  for _, r in ipairs(records) do
    if not touched[r.topic] then
      touched[r.topic] = topics.get(r.topic)
      left = left - (touched[r.topic].missing and 1 or 0)
    end
    if r.offset and contradicts(r, touched[r.topic]) then
      return { rejection = "topic-differs", topic = r.topic }
    end
  end
  if left < 0 then
    return { rejection = "too-many-topics" }
  end

  local receipts = {}
  for i, r in ipairs(records) do
    local topic = touched[r.topic]
    if r.offset and r.offset > topic.next then
      skip_to(r.topic, topic, r.offset)
    end
    receipts[i] = { r.offset or topic.next, r.timestamp or call.now }
    if r.record and receipts[i][1] == topic.next then
      append(r.topic, topic, r.record, receipts[i][2])
    end
  end
  for name, topic in pairs(touched) do
    topics.save(name, topic)
    notify("topic:" .. name)
  end
  return { receipts = receipts }
end)
