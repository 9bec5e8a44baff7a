-- How a draft becomes a message. A draft is
--   id, record         made in Go
--   at | delay         when it falls due
--   dedup, dedup_ms    optional: drafts with this key are one message for this long

local blobs = require("blobs")
local call = require("call")
local history = require("history")
local messages = require("messages")
local timers = require("timers")
local usage = require("usage")

local accept = {}

-- Returns why the drafts cannot all be stored, or nil if they can.
function accept.refusal(drafts)
  for _, draft in ipairs(drafts) do
    local blob = messages.route_of(draft).blob
    if blob and not blobs.exists(blob) then
      return "body-missing"
    end
  end
end

-- Stores a draft and returns its id, or the id of the message it duplicates.
function accept.draft(draft)
  if draft.dedup then
    local first = call.write("SET", call.key("dedup:" .. draft.dedup), draft.id, "NX", "GET", "PX", draft.dedup_ms)
    if first then
      return first
    end
  end

  local message = messages.create(draft, draft.at or timers.after(draft.delay or 0))
  if message.route.blob then
    blobs.hold(message.route.blob)
  end
  usage.add("pending", message.bytes)
  history.log(message, "CREATED", nil, message.due)
  timers.set(message)
  return message.id
end

function accept.all(drafts)
  local ids = {}
  for i, draft in ipairs(drafts) do
    ids[i] = accept.draft(draft)
  end
  return ids
end

return accept
