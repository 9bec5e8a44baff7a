#!lua flags=no-writes
-- Input   {topic, timestamp}
-- Result  the first offset whose record has that timestamp or a later one, or
--         else the topic's end

local call = require("call")
local topics = require("topics")

return call.query(function(input)
  -- Timestamps are the producers' and can go back, but the latest so far cannot.
  local topic = topics.get(input.topic)
  local low, high = topic.first, topic.next
  while low < high do
    local middle = math.floor((low + high) / 2)
    if topics.entry(input.topic, middle).latest < input.timestamp then
      low = middle + 1
    else
      high = middle
    end
  end
  return low
end)
