-- Leases: a sorted set of the messages in flight, scored by when their worker
-- must next be heard from. The token in the message's state says whose it is.
--
-- A client's lease on a fetched message is a timer instead. It is to end on the
-- millisecond, where a worker's is only ever reaped with caution.

local bulk = require("bulk")
local call = require("call")
local messages = require("messages")
local notify = require("notify")

local leases = { key = call.key("leases") }

local changes = bulk.sorted_set(leases.key)
local is_granting = false

-- Returns the expiry of leases granted now.
function leases.expiry(duration_ms)
  return call.now + duration_ms
end

function leases.grant(message, token, expiry)
  message.lease = token
  if message.fetcher then
    message.due = expiry
    messages.save(message)
    require("timers").add(message)
  else
    changes[message.id], is_granting = expiry, true
  end
end

function leases.revoke(message)
  message.lease = false
  if message.fetcher then
    require("timers").clear(message)
  else
    changes[message.id] = false
  end
end

-- Describes those of the messages that a token still holds.
function leases.views(token, ids)
  local views = {}
  for i = 1, #ids do
    local message = messages.get(ids[i])
    if message and message.lease == token then
      views[#views + 1] = messages.view(message)
    end
  end
  return views
end

-- Calls visit(claim, message) for each {id, lease} that still holds its message,
-- and returns visit's results, with lost in place of those that do not.
function leases.each_held(claims, visit, lost)
  local ids, results = {}, {}
  for i = 1, #claims do
    ids[i] = claims[i].id
  end
  messages.load_leased(ids)
  for i = 1, #claims do
    local claim = claims[i]
    local message = messages.get(claim.id)
    if message and message.lease == claim.lease then
      results[i] = visit(claim, message)
    else
      results[i] = lost
    end
  end
  return results
end

-- Every node watches an app for as long as it has leases, in case their worker dies.
call.on_commit("state", function()
  if is_granting and redis.call("EXISTS", leases.key) == 0 then
    notify("lease")
  end
end)

return leases
