#!lua flags=no-writes
-- Reads topics from given offsets, outside any group.
--
-- Input   [{topic, offset}]
-- Result  {records} or a rejection; see lib/topics.lua

local call = require("call")
local topics = require("topics")

return call.query(function(positions)
  local records = {}
  for _, position in ipairs(positions) do
    local topic = topics.get(position.topic)
    local rejection = topics.rejection(position.topic, topic, position.offset)
    if rejection then
      return rejection
    end
    topics.read(position.topic, topic, position.offset, #positions, records)
  end
  return { records = records }
end)
