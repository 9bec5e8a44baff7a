#!lua flags=allow-oom
-- Notes refused requests. It runs in a full store too, which is one of the causes.
--
-- Input   [{source, problem}]

local call = require("call")
local incidents = require("incidents")
local source_activity = require("source_activity")

local BAD_SIGNATURE = 401

return call.once(function(items)
  for _, item in ipairs(items) do
    local activity = source_activity.of(item.source)
    if activity then
      source_activity.count(activity, "refused", item.problem.count)
      if item.problem.status == BAD_SIGNATURE then
        incidents.note({ kind = "source", subject = item.source, example = item.problem.cause }, item.problem.count)
      end
      source_activity.note(activity, "refusals", item.problem)
    end
  end
  return nil
end)
