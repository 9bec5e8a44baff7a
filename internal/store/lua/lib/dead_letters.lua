-- Dead letters: a stream of {message id, last response}. The message itself
-- stays where it was until its dead letter is removed.

local call = require("call")
local history = require("history")
local messages = require("messages")
local usage = require("usage")

local DEAD = call.key("dead")

local dead_letters = {}

function dead_letters.add(message, response)
  usage.add("dead", message.bytes + #response)
  return call.write("XADD", DEAD, "*", "id", message.id, "response", response)
end

-- Returns whether there was such a dead letter.
function dead_letters.remove(dead_letter_id)
  local entry = redis.call("XRANGE", DEAD, dead_letter_id, dead_letter_id)[1]
  if not entry then
    return false
  end
  local _, id, _, response = unpack(entry[2])
  local message = messages.get(id)
  usage.add("dead", -message.bytes - #response)
  history.retire(message)
  call.write("XDEL", DEAD, dead_letter_id)
  return true
end

return dead_letters
