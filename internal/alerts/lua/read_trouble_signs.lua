#!lua flags=no-writes
-- Reads, as of one moment, what is firing and the signs of trouble that need no other lookup.
--
-- Result  the fields of signs in signs.go

local bulk = require("bulk")
local call = require("call")
local failing = require("failing")
local flows = require("flows")
local incidents = require("incidents")
local messages = require("messages")
local queues = require("queues")
local ready = require("ready")
local schedules = require("schedules")
local timers = require("timers")

local READY_HEADS = 16 -- the stream's order is only nearly that of due times
local MAX_LANES = 200
local LATE_TICK_MS = 2000

-- A pause, a rate and a consumer's absence are all somebody's choice.
local function waits_by_choice(lane_id)
  local kind, name = lane_id:match("^(%a+):(.*)$")
  local lane = (kind == "queue" and queues.get(name)) or (kind == "flow" and flows.get(name)) or {}
  return kind == "pull" or lane.paused or lane.rate
end

-- Returns the message that has waited longest for a worker or a slot, and how many wait in those places.
local function backlog()
  local ids, count = ready.peek(READY_HEADS), redis.call("XLEN", call.key("ready"))
  for _, lane_id in ipairs(redis.call("ZRANGE", call.key("lane-heads"), 0, MAX_LANES - 1)) do
    if not waits_by_choice(lane_id) then
      local list = call.key("waiting:" .. lane_id)
      ids[#ids + 1], count = redis.call("ZRANGE", list, 0, 0)[1], count + redis.call("ZCARD", list)
    end
  end
  ids[#ids + 1] = bulk.due(timers.key, 1)[1]
  local oldest = { due = call.now, count = count + redis.call("ZCOUNT", timers.key, "-inf", call.now) }
  messages.load(ids)
  for _, id in ipairs(ids) do
    local message = messages.get(id)
    if messages.is_pending(message) and not message.fetcher and message.due < oldest.due then
      oldest.id, oldest.due = id, message.due
    end
  end
  return oldest
end

return call.query(function()
  local stored = redis.call("HMGET", call.key("troubles"), "version", "state")
  local destinations = failing.all()
  for _, destination in ipairs(destinations) do
    destination.is_pending = messages.is_pending(messages.get(destination.id)) or nil
  end
  local late = call.now - LATE_TICK_MS
  return {
    now = call.now,
    version = stored[1] or "",
    state = stored[2] or "",
    incidents = incidents.all(),
    failing = destinations,
    backlog = backlog(),
    late_ticks = redis.call("ZCOUNT", schedules.ticks_key, "-inf", late),
    late_schedule = bulk.due(schedules.ticks_key, 1, late)[1],
  }
end)
