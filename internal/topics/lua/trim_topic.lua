#!lua flags=allow-oom
-- Drops a page of a topic's oldest records, if it is too old or too large.
--
-- Input   {topic, max_age, max_bytes}
-- Result  whether it dropped any

local call = require("call")
local topics = require("topics")

return call.once(function(input)
  local topic, dropped = topics.get(input.topic), 0
  for _, entry in ipairs(topics.oldest_entries(input.topic, topic)) do
    if topic.bytes <= input.max_bytes and entry.written > call.now - input.max_age then
      break
    end
    topic.bytes, dropped = topic.bytes - #entry.record - topics.RECORD_OVERHEAD_BYTES, dropped + 1
  end
  if dropped == 0 then
    return false
  end

  topic.first = topic.first + dropped
  call.write("XTRIM", topics.stream(input.topic), "MINID", topics.entry_id(topic.first))
  local oldest = topics.entry(input.topic, topic.first)
  topic.oldest, topic.largest = oldest and oldest.written, oldest and topic.largest or 0
  topics.save(input.topic, topic)
  return true
end)
