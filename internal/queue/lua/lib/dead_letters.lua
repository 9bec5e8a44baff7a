-- Dead letters: a stream of {message id, last response}. The message itself
-- stays where it was until its dead letter is removed.

local call = require("call")
local history = require("history")
local messages = require("messages")
local usage = require("usage")

local DEAD = call.key("dead")

local dead_letters = { key = DEAD }
local removed = {}

-- Returns the dead letter's id: wanted_id, if given and the stream can still take it.
function dead_letters.add(message, response, wanted_id)
  usage.add("dead", message.bytes + #response)
  local id = wanted_id and redis.pcall("XADD", DEAD, wanted_id, "id", message.id, "response", response)
  return type(id) == "string" and id or call.append(DEAD, "id", message.id, "response", response)
end

-- Returns the dead letter's message, or false if there is no such dead letter.
function dead_letters.remove(dead_letter_id)
  local entry = redis.call("XRANGE", DEAD, dead_letter_id, dead_letter_id)[1]
  if not entry or removed[entry[1]] then
    return false
  end
  local _, id, _, response = unpack(entry[2])
  local message = messages.expect(id)
  usage.add("dead", -message.bytes - #response)
  history.retire(message)
  removed[entry[1]] = true
  return message
end

-- Removes a dead letter that is being retried, and notes when as its due time.
function dead_letters.replace(dead_letter_id)
  local message = dead_letters.remove(dead_letter_id)
  if message then
    message.due = call.now
    messages.save(message)
  end
  return message
end

-- Not before, as an entry cannot be put back if the script fails.
call.on_commit("state", function()
  for id in pairs(removed) do
    call.write("XDEL", DEAD, id)
  end
end)

return dead_letters
