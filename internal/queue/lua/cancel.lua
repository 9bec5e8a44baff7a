#!lua flags=allow-oom
-- Cancels messages, waiting or in flight. Each is counted only once, ever.
--
-- Input   [id]
-- Result  how many this call cancelled

local call = require("call")
local lifecycle = require("lifecycle")
local messages = require("messages")

local plugins = require("plugins.cancelled")

return call.once(function(ids)
  messages.load(ids)
  local cancelled = 0
  for _, id in ipairs(ids) do
    local message = messages.get(id)
    if message and lifecycle.cancel(message) then
      cancelled = cancelled + 1
      for _, on_cancelled in ipairs(plugins) do
        on_cancelled(message)
      end
    end
  end
  return cancelled
end)
