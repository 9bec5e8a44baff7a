#!lua
-- Stores messages from an export, passing over those that the store has. Each
-- goes on a timer, even if overdue, which sorts them back into their order.
--
-- Input   [draft], each also with {created, retried, has_turn,
--         dead_letter = {id, response}}
-- Result  a rejection, or nil

local accept = require("accept")
local admission = require("admission")
local call = require("call")
local counts = require("counts")
local flows = require("flows")
local lifecycle = require("lifecycle")
local messages = require("messages")
local timers = require("timers")

local function restore(draft)
  local flow = draft.flow_limits and flows.get(messages.route_of(draft).flow)
  if flow and flow.period then
    draft.flow_limits = flow -- restored already, from the latest message rather than this one
  end

  local message = accept.create(draft, draft.at)
  message.first_entry, message.retried = draft.created .. "-0", draft.retried
  messages.save(message)
  admission.count_retrying(message, 1)
  if draft.has_turn then
    admission.take_turn(message)
  end
  if draft.dead_letter then
    lifecycle.give_up(message, draft.dead_letter.response, draft.dead_letter.id)
    counts.add("published", -1) -- it did not fail here, and must raise no alert
    counts.add(lifecycle.dead_count(message), -1)
  else
    timers.add(message)
  end
end

return call.once(function(drafts)
  local rejection = accept.rejection(drafts)
  if rejection then
    return rejection
  end
  for _, draft in ipairs(drafts) do
    if not messages.get(draft.id) then
      restore(draft)
    end
  end
  return nil
end)
