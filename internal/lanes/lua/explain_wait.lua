#!lua flags=no-writes
-- Finds the lane that holds a message back.
--
-- Input   id
-- Result  {kind, ahead, lane}, or nil if it is on no wait list

local admission = require("admission")
local call = require("call")
local lanes = require("lanes")
local messages = require("messages")

return call.query(function(id)
  local message = messages.get(id)
  for _, lane in ipairs(message and admission.lanes_of(message) or {}) do
    local ahead = lanes.place(lane, id)
    if ahead then
      return { kind = lane.kind, ahead = ahead, lane = lane }
    end
  end
  return nil
end)
