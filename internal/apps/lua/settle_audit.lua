#!lua flags=allow-oom
-- Brings the audit log up to date for a reader, and returns what is not in its stream.
--
-- Input   {app, limits}. Without an app, it is about all of them.
-- Result  {now, since, folds}: when the app began, and the folds that are still open

local audit = require("audit")
local call = require("call")

local MOST_FOLDS = 500

return call.query(function(input)
  audit.settle(input.limits)
  local result, packed = { now = call.now, folds = {} }, {}
  if input.app then
    result.since = tonumber(redis.call("GET", call.key("audit:since:" .. input.app)))
    local fields = redis.call("HRANDFIELD", call.key("audit:folded:" .. input.app), MOST_FOLDS, "WITHVALUES")
    for i = 2, #fields, 2 do
      packed[#packed + 1] = fields[i]
    end
  else
    for _, name in ipairs(redis.call("ZRANGE", call.key("audit:folds"), 0, MOST_FOLDS - 1)) do
      packed[#packed + 1] = redis.call("HGET", call.key("audit:folded:" .. name:match("^[^ ]*")), name) or nil
    end
  end
  result.folds = packed
  return result
end)
