#!lua flags=allow-oom
-- Notes refused requests. It runs in a full store too, which is one of the causes.
--
-- Input   [{source, problem}]

local call = require("call")
local source_activity = require("source_activity")

return call.once(function(items)
  for _, item in ipairs(items) do
    local activity = source_activity.of(item.source)
    if activity then
      source_activity.count(activity, "refused", item.problem.count)
      source_activity.note(activity, "refusals", item.problem)
    end
  end
  return nil
end)
