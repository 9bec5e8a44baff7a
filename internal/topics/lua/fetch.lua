#!lua flags=no-writes
-- Reads topics from given offsets, outside any group.
--
-- Input   [{topic, offset}]
-- Result  {pages} or a rejection; see lib/topics.lua

local call = require("call")
local topics = require("topics")

return call.query(function(positions)
  local pages = {}
  for _, position in ipairs(positions) do
    local topic = topics.get(position.topic)
    local rejection = topics.rejection(position.topic, topic, position.offset)
    if rejection then
      return rejection
    end
    topics.read(position.topic, topic, position.offset, #positions, pages)
  end
  return { pages = pages }
end)
