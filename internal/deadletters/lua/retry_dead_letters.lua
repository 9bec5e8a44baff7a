#!lua flags=allow-oom
-- Publishes drafts in the place of dead letters. It runs in a full store, since
-- each message takes the memory of the one that it replaces.
--
-- Input   [{letter, draft}]
-- Result  for each a rejection, or "" if the draft was stored

local accept = require("accept")
local call = require("call")
local dead_letters = require("dead_letters")

local function retry(request)
  local drafts = { request.draft }
  local rejection = accept.rejection(drafts)
  if rejection == "body-missing" or not (rejection or dead_letters.replace(request.letter)) then
    return "not-found" -- a dead letter's body goes only after the letter
  elseif not rejection then
    accept.all(drafts)
  end
  return rejection or ""
end

return call.once(function(requests)
  local rejections = {}
  for i, request in ipairs(requests) do
    rejections[i] = retry(request)
  end
  return rejections
end)
