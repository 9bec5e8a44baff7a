-- Consumers of topics. In each group, a topic is read by the one instance that
-- holds its lock.
--
-- offsets              the committed offset, which is the next to read, by group/topic
-- consumer:<g>/<i>     an instance, until its session ends: {settings, positions,
--                      committed_at, offer}
-- consumers            their names, scored by when that is
--
-- A position moves only once its records have been sent. Until then they are the
-- instance's offer, {id, positions, lapses}, so a node that dies between the two
-- repeats records rather than skip them. A reply lost further on cannot be seen.

local call = require("call")
local locks = require("locks")

local OFFSETS = call.key("offsets")

local consumers = { index_key = call.key("consumers") }

local function name_of(input)
  return input.group .. "/" .. input.instance
end

function consumers.lock_key(group, topic)
  return locks.key("topic:" .. group .. "/" .. topic)
end

function consumers.get(input)
  local packed = redis.call("GET", call.key("consumer:" .. name_of(input)))
  return packed and cmsgpack.unpack(packed)
end

-- Saves an instance and renews its session, with its hold on each topic.
function consumers.save(input, instance)
  local session = instance.settings.session
  for topic in pairs(instance.positions) do
    locks.extend(consumers.lock_key(input.group, topic), input.instance, session)
  end
  call.write("SET", call.key("consumer:" .. name_of(input)), cmsgpack.pack(instance), "PX", session)
  call.write("ZREMRANGEBYSCORE", consumers.index_key, "-inf", call.now)
  call.write("ZADD", consumers.index_key, call.now + session, name_of(input))
end

function consumers.is_awaiting_send(instance)
  return instance and instance.offer and call.now < instance.offer.lapses
end

function consumers.committed(group, topic)
  return tonumber(redis.call("HGET", OFFSETS, group .. "/" .. topic))
end

function consumers.offsets_are_full()
  return redis.call("HLEN", OFFSETS) >= constants.MAX_OFFSETS
end

function consumers.commit(group, topic, offset)
  call.write("HSET", OFFSETS, group .. "/" .. topic, offset)
end

function consumers.owns(input, topic)
  return locks.holder(consumers.lock_key(input.group, topic)) == input.instance
end

function consumers.commit_positions(input, instance)
  for topic, position in pairs(instance.positions) do
    if consumers.owns(input, topic) then
      consumers.commit(input.group, topic, position)
    end
  end
  instance.committed_at = call.now
end

-- Lets another instance have a topic.
function consumers.give_up(input, instance, topic)
  if locks.extend(consumers.lock_key(input.group, topic), input.instance, 0) and instance.settings.auto_commit then
    consumers.commit(input.group, topic, instance.positions[topic])
  end
  instance.positions[topic] = nil
end

function consumers.remove(input, instance)
  for topic in pairs(instance.positions) do
    consumers.give_up(input, instance, topic)
  end
  call.write("DEL", call.key("consumer:" .. name_of(input)))
  call.write("ZREM", consumers.index_key, name_of(input))
end

return consumers
