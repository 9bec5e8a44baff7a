-- Storing a manual attempt. A resend is {draft, replaces = {letter, copy}, recovers}:
-- replaces is the failed delivery whose place it takes, and recovers is the id of the
-- delivery's first message, if it is to be sent only while that delivery has not succeeded.

local accept = require("accept")
local dead_letters = require("dead_letters")
local lifecycle = require("lifecycle")
local messages = require("messages")

local resends = {}

-- Returns nil if it was stored, "not-found" if it is not needed after all, or "read-again".
function resends.store(resend)
  local drafts, replaces = { resend.draft }, resend.replaces
  if accept.rejection(drafts) then
    return "read-again" -- its body has just left the store
  end
  if replaces then
    local _, rejection = dead_letters.of_webhooks().replace(replaces.letter, replaces.copy)
    if rejection or (resend.recovers and lifecycle.is_settled(resend.recovers)) then
      return rejection or "not-found"
    end
  elseif resend.recovers and not messages.is_pending(messages.get(resend.recovers)) then
    return "not-found"
  end
  accept.all(drafts)
  return nil
end

return resends
