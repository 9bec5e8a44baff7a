#!lua flags=allow-oom
-- Moves an instance past the records of its offer, which have been sent. It keeps no
-- reply: a run that is sent twice finds the offer gone.
--
-- Input   {group, instance, offer}
-- Result  nil

local call = require("call")
local consumers = require("consumers")

return call.query(function(input)
  local instance = consumers.get(input)
  if instance and instance.offer and instance.offer.id == input.offer then
    for topic, position in pairs(instance.offer.positions) do
      instance.positions[topic] = position
    end
    instance.offer = nil
    consumers.save(input, instance)
  end
  return nil
end)
