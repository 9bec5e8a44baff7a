#!lua flags=allow-oom
-- Writes records of the registry, unless it has changed since the caller read it.
-- It works when Redis is full, since a leaked token must be revocable then too.
--
-- Input   {version, records = {[field] = record}}. An empty record removes its field.
-- Result  a rejection, or nil

local call = require("call")
local notify = require("notify")

-- A node that has missed more changes than this reads the whole registry again.
local CHANGES_KEPT = 2000

local records = call.commits_to(call.key("registry"), "hash")
local changes = call.commits_to(call.key("registry-changes"), "stream")
local last_used = call.commits_to(call.key("last-used"), "hash")

return call.once(function(input)
  local latest = redis.call("XREVRANGE", changes, "+", "-", "COUNT", 1)[1]
  if (latest and latest[1] or "") ~= input.version then
    return "changed"
  end

  call.on_commit("state", function()
    for field, record in pairs(input.records) do
      if record == "" then
        call.write("HDEL", records, field)
        call.write("HDEL", last_used, field)
      else
        call.write("HSET", records, field, record)
      end
      call.append(changes, field, record)
    end
    call.write("XTRIM", changes, "MAXLEN", "~", CHANGES_KEPT)
    notify("registry")
  end)
  return nil
end)
