#!lua flags=allow-oom
-- Publishes drafts in the place of dead letters. It runs in a full store, since a
-- message takes the memory of a letter there; the caller finds room for the others.
--
-- Input   [{letter, copy, draft}]
-- Result  for each a rejection, or "" if the draft was stored. They end at the first
--         "read-again", so that the messages keep their order.

local accept = require("accept")
local call = require("call")
local dead_letters = require("dead_letters")

local function retry(request)
  local drafts = { request.draft }
  local rejection = accept.rejection(drafts)
  if rejection then
    return rejection == "body-missing" and "read-again" or rejection -- a body leaves with its letter
  end
  local message, refusal = dead_letters.replace(request.letter, request.copy)
  if message then
    accept.all(drafts)
  end
  return refusal or ""
end

return call.once(function(requests)
  local rejections = {}
  for i, request in ipairs(requests) do
    rejections[i] = retry(request)
    if rejections[i] == "read-again" then
      break
    end
  end
  return rejections
end)
