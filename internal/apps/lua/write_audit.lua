#!lua flags=allow-oom
-- Records one action. It works when Redis is full, as do the actions that make room.
--
-- Input   {write = {entry, payer, allowance}, age, limits, hide_earlier}. age is how long ago
--         it was done. With hide_earlier, the entry's app can read only from that many
--         milliseconds after it, and starts with a whole allowance.
-- Result  true

local audit = require("audit")
local call = require("call")

return (call.once(function(input)
  local write, limits = input.write, input.limits
  local entry = write.entry
  entry.at = call.now - input.age
  audit.settle(limits)
  if input.hide_earlier and not entry.unconfirmed then
    audit.hide_before(entry.app, entry.at + input.hide_earlier, limits)
    audit.renew_allowance(entry.app)
  end
  if audit.spend(entry, write.payer, write.allowance, limits) then
    audit.fold(entry, limits)
  else
    audit.append(entry, limits)
  end
  return true
end))
