#!lua
-- Appends records to their topics, all or none, creating the topics if need be.
--
-- Input   [{topic, timestamp, records, offset}], batches whose records share a topic and
--         a timestamp. Only an import gives offsets. Each of its batches has one record,
--         or none, to say where an empty topic stands.
-- Result  {receipts = [{offset, timestamp}]}, for each batch's first record, or {rejection}

local call = require("call")
local notify = require("notify")
local topics = require("topics")

local function append(name, topic, records, timestamp)
  topic.latest, topic.oldest = math.max(topic.latest, timestamp), topic.oldest or call.now
  -- As text, since Redis is slow to format a number.
  local written, latest, given = ("%d"):format(call.now), ("%d"):format(topic.latest), ("%d"):format(timestamp)
  local stream = topics.stream(name)
  for _, record in ipairs(records) do
    call.write("XADD", stream, topics.entry_id(topic.next),
      "written", written, "latest", latest, "timestamp", given, "record", record)
    topic.next, topic.largest = topic.next + 1, math.max(topic.largest, #record)
    topic.bytes = topic.bytes + #record + topics.RECORD_OVERHEAD_BYTES
  end
end

-- Offsets are dense, so a topic that is to go on further ahead starts afresh there.
local function skip_to(name, topic, offset)
  call.write("UNLINK", topics.stream(name))
  topic.first, topic.next, topic.bytes, topic.oldest = offset, offset, 0, nil
end

-- An import may repeat what a topic holds, and go on from there, but no more.
local function contradicts(batch, topic)
  if not batch.records then
    return batch.offset > topic.next and topic.next > topic.first
  end
  local held = batch.offset >= topic.first and batch.offset < topic.next and topics.entry(batch.topic, batch.offset)
  return held and (held.record ~= batch.records[1] or held.timestamp ~= batch.timestamp)
end

local function store(batches, touched)
  for _, batch in ipairs(batches) do
    local topic = touched[batch.topic]
    if batch.offset > topic.next then
      skip_to(batch.topic, topic, batch.offset)
    end
    if batch.records and batch.offset == topic.next then
      append(batch.topic, topic, batch.records, batch.timestamp)
    end
  end
  for name, topic in pairs(touched) do
    topics.save(name, topic)
    notify("topic:" .. name)
  end
end

return call.once(function(batches)
  local touched, left = {}, constants.MAX_TOPICS - redis.call("HLEN", topics.key)
  for _, batch in ipairs(batches) do
    if not touched[batch.topic] then
      touched[batch.topic] = topics.get(batch.topic)
      left = left - (touched[batch.topic].missing and 1 or 0)
      call.commits_to(topics.stream(batch.topic), "stream")
    end
    if batch.offset and contradicts(batch, touched[batch.topic]) then
      return { rejection = "topic-differs", topic = batch.topic }
    end
  end
  if left < 0 then
    return { rejection = "too-many-topics" }
  end

  local receipts, ends = {}, {}
  for i, batch in ipairs(batches) do
    batch.offset = batch.offset or ends[batch.topic] or touched[batch.topic].next
    batch.timestamp = batch.timestamp or call.now
    receipts[i], ends[batch.topic] = { batch.offset, batch.timestamp }, batch.offset + #(batch.records or {})
  end
  -- An append cannot be taken back, as a stream never takes the same id again.
  call.on_commit("state", function()
    store(batches, touched)
  end)
  return { receipts = receipts }
end)
