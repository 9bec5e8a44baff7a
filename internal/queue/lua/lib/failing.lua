-- The destinations whose last attempt failed. Customers' endpoints have a health of their own,
-- and a notice that fails must raise no alert.
--
-- failing  a hash by path of {message id, failure, first time, last time, count}

local bulk = require("bulk")
local call = require("call")
local damage = require("damage")

local FAILING = call.commits_to(call.key("failing"), "hash")
local MAX_DESTINATIONS = 200
local LIFETIME_MS = 24 * 60 * 60 * 1000

local failing = {}
local recovered, failures = {}, {}

function failing.note_success(message)
  if not message.route.webhook then
    local path = message.route.path
    recovered[path], failures[path] = true, nil
  end
end

function failing.note_failure(message, reason)
  if not message.route.webhook and not message.route.alert then
    local earlier = failures[message.route.path]
    failures[message.route.path] = { id = message.id, reason = reason, count = earlier and earlier.count + 1 or 1 }
  end
end

-- Returns [{path, id, cause, first, last, count}], without any that is damaged.
function failing.all()
  local all, stored = {}, redis.call("HGETALL", FAILING)
  for i = 1, #stored, 2 do
    local ok, id, cause, first, last, count = pcall(cmsgpack.unpack, stored[i + 1])
    if ok and type(id) == "string" and type(cause) == "string"
      and damage.is_count(first) and damage.is_count(last) and damage.is_count(count) then
      all[#all + 1] = { path = stored[i], id = id, cause = cause, first = first, last = last, count = count }
    end
  end
  return all
end

local function record(path, failure)
  local since, count = call.now, 0
  local packed = redis.call("HGET", FAILING, path)
  if packed then
    local _, _, _, first, _, earlier = pcall(cmsgpack.unpack, packed)
    if damage.is_count(first) and damage.is_count(earlier) then
      since, count = first, earlier
    end
  elseif redis.call("HLEN", FAILING) >= MAX_DESTINATIONS then
    call.write("HDEL", FAILING, redis.call("HRANDFIELD", FAILING)) -- one that still fails comes back
  end
  call.write("HSET", FAILING, path, cmsgpack.pack(failure.id, failure.reason, since, call.now, count + failure.count))
  call.write("PEXPIRE", FAILING, LIFETIME_MS)
end

call.on_commit("state", function()
  local paths = {}
  for path in pairs(recovered) do
    paths[#paths + 1] = path
  end
  bulk.write("HDEL", FAILING, paths)
  for path, failure in pairs(failures) do
    record(path, failure)
  end
end)

return failing
