#!lua flags=allow-oom
-- Stores a step's messages and moves the task's cursor, both or neither. The caller has
-- found room for them.
--
-- Input   {id, version, open, resends, count, cursor, may_recur, status, failure, wait, kept}:
--         count is of work other than resends, may_recur says that the task can come across
--         these webhooks again, and kept is how long a task that has ended stays
-- Result  whether it was the step for this version

local call = require("call")
local resends = require("resends")
local tasks = require("tasks")

-- Returns the webhooks that were sent, and whether none is left over.
local function store(list, open)
  local sent, is_whole = {}, true
  for _, resend in ipairs(list) do
    local rejection = resends.store(resend)
    if not rejection then
      sent[#sent + 1], open[#open + 1] = resend.webhook, resend.draft.id
    end
    is_whole = is_whole and rejection ~= "read-again"
  end
  return sent, is_whole
end

return call.once(function(input)
  local key, task, open = tasks.key(input.id), tasks.view(input.id), input.open or {}
  if not task or task.version ~= input.version then
    return false
  end
  local sent, is_whole = store(input.resends or {}, open)
  if #sent > 0 then
    call.write("HSET", key, "sent_at", call.now)
  end
  if input.may_recur or not is_whole then
    for _, webhook in ipairs(sent) do
      call.write("HSETNX", tasks.sent_key(input.id), webhook, 1)
    end
  end

  local status = is_whole and input.status or "running"
  call.write("HSET", key, "version", task.version + 1, "updated", call.now, "count", task.count + #sent + input.count,
    "status", status, "failure", input.failure, "cursor", is_whole and input.cursor or task.cursor or "",
    "open", cmsgpack.pack(status == "running" and open or {}))
  call.write("ZADD", tasks.times, call.now + (status == "running" and input.wait or input.kept), input.id)
  if status ~= "running" then
    call.write("UNLINK", tasks.sent_key(input.id))
  end
  return true
end)
