#!lua flags=allow-oom
-- One step of an export of the durable keys. See lib/originals.lua.
--
-- Input   {step, token, room, cursor, count, saved}
-- Result  {cursor, names, uncopied, discarded}, as far as the step has them, or
--         {lock_lost}, which keeps a stalled export from touching the next one's originals

local call = require("call")
local key_values = require("key_values")
local originals = require("originals")

local steps = {}

function steps.begin(input)
  originals.begin(input.token, input.room)
  return { cursor = "0" }
end

-- A page of the keys that are as they were at the beginning.
function steps.scan(input)
  local cursor, live = key_values.scan(input.cursor, "*", input.count)
  local names = {}
  for _, name in ipairs(live) do
    if not originals.has_changed(name) then
      names[#names + 1] = name
    end
  end
  return { cursor = cursor, names = names }
end

-- Ends the copying, with the cursor "0", unless there are recreated keys to read first.
function steps.stop(input)
  local names, are_left = originals.recreated(input.saved or {}, input.count)
  if are_left then
    return { cursor = "", names = names }
  end
  return { cursor = "0", uncopied = originals.stop() }
end

function steps.discard(input)
  return { discarded = originals.discard(input.count) }
end

return call.query(function(input)
  return originals.belong_to(input.token) and steps[input.step](input) or { lock_lost = true }
end)
