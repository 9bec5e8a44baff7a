#!lua flags=allow-oom
-- Drops the oldest entries of the audit log, which the database has.
--
-- Input   {last, apps}: the id of the newest of them, and whose they are
-- Result  true

local call = require("call")

return call.query(function(input)
  local time, sequence = input.last:match("^(%d+)-(%d+)$")
  local kept_from = time .. "-" .. (sequence + 1)
  redis.call("XTRIM", call.key("audit"), "MINID", kept_from)
  for _, app in ipairs(input.apps) do
    redis.pcall("XTRIM", call.key("audit:of:" .. app), "MINID", kept_from) -- the next entry replaces a damaged one
  end
  return true
end)
