#!lua flags=allow-oom
-- Offers an instance the next records of those topics that it holds or can take.
-- It keeps no reply: a run that is sent twice finds its own offer, and makes it again.
--
-- Input   {group, instance, topics, offer, settings, again}. settings apply if the
--         instance is new: {auto_commit, commit_interval, reset, session}. again marks
--         a long poll's later looks, which must not bring a removed instance back.
-- Result  {pages}, {busy} while an earlier offer is being sent, or a rejection

local call = require("call")
local consumers = require("consumers")
local locks = require("locks")
local topics = require("topics")

local OFFER_MS = 2000

-- Returns where the instance is to read a topic, or nil if another instance has it.
-- A second result is a rejection.
local function position_in(input, instance, name, topic)
  local position, committed = instance.positions[name], consumers.committed(input.group, name)
  local lock = consumers.lock_key(input.group, name)
  if position and consumers.owns(input, name) then
    return position
  elseif locks.holder(lock) and not consumers.owns(input, name) then
    return nil
  end

  if not committed then
    if instance.settings.reset == "none" then
      return nil, { rejection = "no-offset", topic = name }
    elseif consumers.offsets_are_full() then
      return nil, { rejection = "too-many-consumers" }
    end
    -- Committed at once, so that the group skips nothing if this instance dies.
    committed = instance.settings.reset == "earliest" and topic.first or topic.next
    consumers.commit(input.group, name, committed)
  end
  locks.acquire(lock, input.instance, instance.settings.session)
  return committed
end

local function leave_other_topics(input, instance)
  local wanted = {}
  for _, name in ipairs(input.topics) do
    wanted[name] = true
  end
  for name in pairs(instance.positions) do
    if not wanted[name] then
      consumers.give_up(input, instance, name)
    end
  end
end

local function make_offer(input, instance)
  local pages, offered, rejection = {}, {}, nil
  for _, name in ipairs(input.topics) do
    local topic = topics.get(name)
    local position, refused = position_in(input, instance, name, topic)
    instance.positions[name] = position
    rejection = rejection or refused or (position and topics.rejection(name, topic, position))
    if position and not rejection then
      offered[name] = topics.read(name, topic, position, #input.topics, pages)
    end
  end
  local has_offer = not rejection and #pages > 0
  instance.offer = has_offer and { id = input.offer, positions = offered, lapses = call.now + OFFER_MS } or nil
  return rejection or { pages = pages }
end

return call.query(function(input)
  local instance = consumers.get(input)
  if consumers.is_awaiting_send(instance) and instance.offer.id ~= input.offer then
    return { busy = true }
  elseif not instance and input.again then
    return {}
  elseif not instance and redis.call("ZCOUNT", consumers.index_key, call.now, "+inf") >= constants.MAX_INSTANCES then
    return { rejection = "too-many-consumers" }
  end
  local is_new = not instance
  instance = instance or { settings = input.settings, positions = {}, committed_at = call.now }

  -- Asking for more says that what came before has been dealt with.
  if instance.settings.auto_commit and call.now - instance.committed_at >= instance.settings.commit_interval then
    consumers.commit_positions(input, instance)
  end
  leave_other_topics(input, instance)
  local result = make_offer(input, instance)
  if is_new and result.rejection then
    consumers.remove(input, instance) -- so that it can try again with other settings
  else
    consumers.save(input, instance)
  end
  return result
end)
