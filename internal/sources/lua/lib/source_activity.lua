-- What sources have seen. It is of a fixed size, whatever is sent to them.
--
-- source-activity:<name>  a hash of counts, and of
--                           last_event          when one was last acknowledged
--                           second, in_second   the window of the rate limit, and its use
--                           refusals, failures  lists of the latest problems, newest first
-- source-totals           a hash of the same counts, for the whole app

local call = require("call")

local TOTALS = call.key("source-totals")

local source_activity = {}
local loaded = {}

local function key_of(name)
  return call.key("source-activity:" .. name)
end

-- Returns a source's activity, or false if the source has been deleted.
function source_activity.of(name)
  if loaded[name] == nil then
    loaded[name] = redis.call("HEXISTS", call.key("sources"), name) == 1
      and { key = call.commits_to(key_of(name), "hash"), counts = {}, fields = {}, lists = {} }
    call.commits_to(TOTALS, "hash")
  end
  return loaded[name]
end

function source_activity.count(activity, name, change)
  activity.counts[name] = (activity.counts[name] or 0) + change
end

function source_activity.count_event(activity, outcome)
  source_activity.count(activity, outcome, 1)
  activity.fields.last_event = call.now
end

-- Counts an event against a limit for each second, unless that has been reached.
function source_activity.spend_rate(activity, limit)
  local fields = activity.fields
  if not fields.second then
    local stored = redis.call("HMGET", activity.key, "second", "in_second")
    fields.second = math.floor(call.now / 1000)
    fields.in_second = tonumber(stored[1]) == fields.second and tonumber(stored[2]) or 0
  end
  if fields.in_second >= limit then
    return false
  end
  fields.in_second = fields.in_second + 1
  return true
end

local function list_of(activity, name)
  if not activity.lists[name] then
    local ok, list = pcall(cmsgpack.unpack, redis.call("HGET", activity.key, name) or "")
    activity.lists[name] = ok and type(list) == "table" and list or {}
  end
  return activity.lists[name]
end

-- Causes that differ only in an age or a size are of one kind, or one could crowd out the rest.
local function kind_of(problem)
  return (problem.cause:gsub("%d[%dhms.]*", ""))
end

-- Puts a problem at the head of a list, joined with any earlier one of its kind.
function source_activity.note(activity, name, problem)
  local list = list_of(activity, name)
  problem.first, problem.last = call.now, call.now
  for i, earlier in ipairs(list) do
    if kind_of(earlier) == kind_of(problem) and earlier.route == problem.route then
      problem.first, problem.count = earlier.first, earlier.count + problem.count
      table.remove(list, i)
      break
    end
  end
  table.insert(list, 1, problem)
  list[constants.MAX_SOURCE_PROBLEMS + 1] = nil
end

function source_activity.clear_failures(name)
  redis.pcall("HDEL", key_of(name), "failures") -- damage must not keep a source from being saved
end

function source_activity.delete(name)
  call.write("DEL", key_of(name))
end

local function save(activity)
  for name, change in pairs(activity.counts) do
    call.count(activity.key, name, change)
    call.count(TOTALS, name, change)
  end
  for name, value in pairs(activity.fields) do
    call.write("HSET", activity.key, name, value)
  end
  for name, list in pairs(activity.lists) do
    call.write("HSET", activity.key, name, cmsgpack.pack(list))
  end
end

call.on_commit("state", function()
  for _, activity in pairs(loaded) do
    if activity then
      save(activity)
    end
  end
end)

return source_activity
