#!lua
-- Restores entries of the audit log, and what hides a name's earlier apps from its later ones.
--
-- Input   {items = {{id, entry}}, limits, append, hide_earlier}. Items are oldest first. Without
--         append, the database gets the entries. hide_earlier is write_audit's, by action.
-- Result  true

local audit = require("audit")
local call = require("call")

return call.query(function(input)
  for _, item in ipairs(input.items) do
    local entry = item.entry
    local margin = input.hide_earlier[entry.action]
    if margin and not entry.unconfirmed then
      audit.hide_before(entry.app, (entry["until"] or entry.at) + margin, input.limits)
    end
    if input.append then
      audit.restore(item.id, entry, input.limits)
    end
  end
  return true
end)
