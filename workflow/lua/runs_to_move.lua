#!lua flags=allow-oom
-- Finds the ended runs that can move to the database. One that has something under
-- way is put off, as scripts must be able to tell it how that went.
--
-- Input   how many to look at
-- Result  {runs = [{key, version}], now, more}

local bulk = require("bulk")
local call = require("call")
local locks = require("locks")
local messages = require("messages")
local runs = require("runs")
local steps = require("run_steps")

local SHORTEST_WAIT_MS, LONGEST_WAIT_MS = 1000, 600000

local function is_unfinished(id)
  local message = messages.get(id)
  return messages.is_pending(message) or (message and message.phase == "cancelling")
end

local function is_under_way(run)
  if #steps.stragglers(run) > 0 or (run.callback and is_unfinished(run.callback.id)) then
    return true
  end
  for _, entry in ipairs(run.phase == "failed" and run.dropped or {}) do
    local child = entry.child and runs.get(entry.child.key)
    if (entry.call and is_unfinished(entry.call)) or (runs.is_live(child) and child.parent.key == run.key) then
      return true
    end
  end
  return false
end

return (call.once(function(limit)
  local is_exporting = locks.holder(locks.key("export"))
  local keys, moving = is_exporting and {} or bulk.due(runs.moving_key, limit, call.now), {}
  for _, key in ipairs(keys) do
    local run = runs.get(key)
    if run and not run.version then
      call.write("ZREM", runs.moving_key, key) -- an import has brought it
    elseif run and is_under_way(run) then
      local wait = math.min(math.max(math.floor((call.now - run.ended) / 2), SHORTEST_WAIT_MS), LONGEST_WAIT_MS)
      call.write("ZADD", runs.moving_key, call.now + wait, key)
    else
      moving[#moving + 1] = { key = key, version = run and run.version or nil }
    end
  end
  return { runs = moving, now = call.now, more = #keys == limit }
end))
