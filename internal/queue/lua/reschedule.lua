#!lua flags=allow-oom
-- Changes when a waiting message falls due.
--
-- Input   {id, at | delay, only_timers}; only_timers refuses one that is already due
-- Result  {due} or {rejection}

local admission = require("admission")
local call = require("call")
local due_times = require("due_times")
local messages = require("messages")
local timers = require("timers")

return call.once(function(input)
  local message = messages.get(input.id)
  if not message then
    return { rejection = "not-found" }
  end
  local has_timer = timers.has(message)
  if message.phase ~= "waiting" or (input.only_timers and not has_timer) then
    return { rejection = "not-waiting" }
  end

  due_times.change(message, due_times.of(input))
  if message.fetcher then
    message.fetcher.note_due(message, message.due)
  end
  if message.due > call.now and message.retried == 0 then
    admission.give_up_turn(message) -- like any delayed message, it joins its queue when due
  end
  -- Otherwise it is in the ready stream, where a claim will see the new time.
  if has_timer or (message.due > call.now and admission.withdraw(message)) then
    timers.clear(message)
    due_times.place(message)
  end
  return { due = message.due }
end)
