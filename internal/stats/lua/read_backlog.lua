#!lua flags=no-writes
-- What the app has yet to finish, as of one moment. Its cost does not grow with
-- the backlog.
--
-- Result  {counts, timers, leases, pulled, dead_letters, live_runs, oldest_age}: the
--         totals' fields and values, sizes, and the milliseconds for which the
--         longest-waiting message has been due

local bulk = require("bulk")
local call = require("call")
local counts = require("counts")
local dead_letters = require("dead_letters")
local lanes = require("lanes")
local leases = require("leases")
local messages = require("messages")
local pulls = require("pulls")
local ready = require("ready")
local runs = require("runs")
local timers = require("timers")

local HEADS = 16 -- a list's order is only nearly that of due times
local MAX_LEASES = 4096

local function oldest_due()
  local oldest = call.now
  for _, key in ipairs({ timers.key, pulls.held_key }) do
    oldest = math.min(oldest, bulk.first_score(key) or oldest)
  end
  for _, ids in ipairs({ ready.peek(HEADS), lanes.longest_waiting(HEADS) }) do
    messages.load(ids)
    for _, id in ipairs(ids) do
      local message = messages.get(id)
      if messages.is_pending(message) then
        oldest = math.min(oldest, message.due)
      end
    end
  end
  return math.min(oldest, messages.earliest_due(redis.call("ZRANGE", leases.key, 0, MAX_LEASES - 1)))
end

return call.query(function()
  return {
    counts = redis.call("HGETALL", counts.key),
    timers = redis.call("ZCOUNT", timers.key, call.now + 1, "+inf"),
    leases = redis.call("ZCARD", leases.key),
    pulled = redis.call("ZCARD", pulls.held_key),
    dead_letters = dead_letters.count(),
    live_runs = redis.call("ZCARD", runs.live_key),
    oldest_age = call.now - oldest_due(),
  }
end)
