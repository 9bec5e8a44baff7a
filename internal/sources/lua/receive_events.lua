#!lua
-- Stores the messages of each verified event, whole or not at all, and counts it. Only
-- an event that makes messages uses up its id. A claim follows; see claiming.lua.
--
-- Items   [{source, id, rate_limit, drafts, problems}]. A draft with a failure is stored as a dead letter.
-- Results [a rejection | ""]

local accept = require("accept")
local blobs = require("blobs")
local call = require("call")
local claiming = require("claiming")
local event_ids = require("event_ids")
local lifecycle = require("lifecycle")
local messages = require("messages")
local source_activity = require("source_activity")

local function store_message(draft)
  if draft.failure then
    local message = accept.create(draft, call.now)
    message.failure = draft.failure
    lifecycle.fail(message, cmsgpack.pack({ f = draft.failure }), true) -- a message.Response
  else
    accept.all({ draft })
  end
end

local function store(event, activity)
  if not activity then
    return "not-found"
  elseif event.id and event_ids.has(event.id) then
    return "", "duplicates"
  elseif not event.drafts then
    return "", "unmatched"
  end
  local rejection = accept.rejection(event.drafts)
  if rejection or not source_activity.spend_rate(activity, event.rate_limit) then
    return rejection or "rate"
  end
  for _, draft in ipairs(event.drafts) do
    store_message(draft)
  end
  if event.id then
    event_ids.add(event.id)
  end
  return "", "stored"
end

local function drop_bodies(drafts)
  for _, draft in ipairs(drafts) do
    local blob = messages.route_of(draft).blob
    if blob then
      blobs.drop_if_unheld(blob)
    end
  end
end

local function receive(event)
  local activity = source_activity.of(event.source)
  local rejection, outcome = store(event, activity)
  if outcome ~= "stored" then
    drop_bodies(event.drafts or {})
  end
  if outcome then
    source_activity.count_event(activity, outcome)
    for _, problem in ipairs(outcome ~= "duplicates" and event.problems or {}) do
      source_activity.count(activity, "route_errors", 1)
      source_activity.note(activity, "failures", problem)
    end
  end
  return rejection
end

return claiming.after(function(events)
  local results = {}
  for i, event in ipairs(events) do
    results[i] = receive(event)
  end
  return results
end)
