#!lua flags=allow-oom
-- Commits given offsets or, with none, where the instance has read to. With
-- leave, it ends the instance instead.
--
-- Input   {group, instance, offsets = [{topic, offset}], leave}
-- Result  {}, {busy} while an offer is being sent, or a rejection

local call = require("call")
local consumers = require("consumers")
local locks = require("locks")
local topics = require("topics")

-- Committing records of an offer shows that they arrived, though their node died
-- before it could say so.
local function confirm_up_to(input, instance, given)
  local offered = instance and instance.offer and instance.offer.positions[given.topic]
  if offered and given.offset > (instance.positions[given.topic] or math.huge) then
    instance.positions[given.topic] = math.min(given.offset, offered)
    consumers.save(input, instance)
  end
end

local function commit_given(input, instance)
  for _, given in ipairs(input.offsets) do
    local holder = locks.holder(consumers.lock_key(input.group, given.topic))
    local rejection = topics.rejection(given.topic, topics.get(given.topic), given.offset)
    if rejection then
      return rejection
    elseif holder and holder ~= input.instance then
      return { rejection = "not-owner", topic = given.topic }
    elseif not consumers.committed(input.group, given.topic) and consumers.offsets_are_full() then
      return { rejection = "too-many-consumers" }
    end
  end
  for _, given in ipairs(input.offsets) do
    consumers.commit(input.group, given.topic, given.offset)
    confirm_up_to(input, instance, given)
    -- This is how a reader that has fallen behind the retention chooses where to go on.
    if instance and (instance.positions[given.topic] or math.huge) < topics.get(given.topic).first then
      instance.positions[given.topic] = given.offset
      consumers.save(input, instance)
    end
  end
  return {}
end

return call.once(function(input)
  local instance = consumers.get(input)
  if consumers.is_awaiting_send(instance) then
    return { busy = true }
  elseif input.offsets then
    return commit_given(input, instance)
  elseif not instance then
    return input.leave and {} or { rejection = "no-session" }
  elseif input.leave then
    consumers.remove(input, instance)
  else
    consumers.commit_positions(input, instance)
    consumers.save(input, instance)
  end
  return {}
end)
