#!lua
-- Stores each webhook whole or not at all: its record, its deliveries, and what
-- tells a repeat of it. A claim follows; see lib/claiming.lua.
--
-- Items   [{drafts, idempotency_key, event_id, erasure}]. The first draft is the record.
--         The others are optional: two keys for lib/dedup.lua, and see due_erasures.go.
-- Results [{created} | {first} | {rejection}]; first is the id of the webhook that
--         has the idempotency key

local accept = require("accept")
local blobs = require("blobs")
local call = require("call")
local claiming = require("claiming")
local dedup = require("dedup")
local messages = require("messages")

local STORED = { created = call.now }

local function reason_not_to_store(request)
  local first = request.idempotency_key and dedup.first(request.idempotency_key)
  if first then
    return { first = first }
  elseif request.event_id and dedup.first(request.event_id) then
    return { rejection = "event-id-taken" }
  end
  local rejection = accept.rejection(request.drafts)
  return rejection and { rejection = rejection }
end

local function send(request)
  local record, reason = request.drafts[1], reason_not_to_store(request)
  if reason then
    local blob = messages.route_of(record).blob
    if blob then
      blobs.drop_if_unheld(blob)
    end
    return reason
  end
  if request.idempotency_key then
    dedup.note(record.id, request.idempotency_key)
  end
  if request.event_id then
    dedup.note(record.id, request.event_id)
  end
  if request.erasure then
    call.write("ZADD", call.key("webhook-erasures"), request.erasure.due, request.erasure.name)
  end
  accept.all(request.drafts)
  return STORED
end

return claiming.after(function(requests)
  local results = {}
  for i, request in ipairs(requests) do
    results[i] = send(request)
  end
  return results
end)
