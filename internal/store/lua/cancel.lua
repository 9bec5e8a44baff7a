#!lua flags=allow-oom
-- Cancels messages, waiting or in flight. Each is counted only once, ever.
--
-- Input   [id]
-- Result  how many this call cancelled

local call = require("call")
local endings = require("run_endings")
local lifecycle = require("lifecycle")
local messages = require("messages")

return call.once(function(ids)
  messages.load(ids)
  local cancelled = 0
  for _, id in ipairs(ids) do
    local message = messages.get(id)
    if message and lifecycle.cancel(message) then
      cancelled = cancelled + 1
      if message.route.run then
        endings.note_cancelled(message)
      end
    end
  end
  return cancelled
end)
