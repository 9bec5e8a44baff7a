-- How a draft becomes a message. A draft has
--   id, record   made in Go
--   at | delay   when it falls due, unless it has
--   debounce     {key, quiet, max_wait}
--   dedup        {key, scope, window}: one message per key and scope in the window
--   flow_limits  {limit, rate, period}, if its route has a flow-control key
--   needs_queue  its queue, or its fetcher's lane, must exist already
--   is_record    it is only for the history, and is never sent

local admission = require("admission")
local call = require("call")
local counts = require("counts")
local due_times = require("due_times")
local history = require("history")
local messages = require("messages")
local queues = require("queues")
local usage = require("usage")

local accept = {}

local function lacks_queue(route, fetcher)
  return (route.queue and not queues.get(route.queue).created)
    or (fetcher and not fetcher.lanes.get(route[fetcher.kind]).created)
end

-- Returns why the drafts cannot all be stored, or nil if they can.
function accept.rejection(drafts)
  for i = 1, #drafts do
    local draft = drafts[i]
    local route = messages.route_of(draft)
    local fetcher = route.fetcher
    if route.blob and not require("blobs").exists(route.blob) then
      return "body-missing"
    elseif draft.needs_queue and lacks_queue(route, fetcher) then
      return "no-queue"
    elseif (route.queue and not queues.can_create(route.queue))
      or (fetcher and not fetcher.lanes.can_create(route[fetcher.kind])) then
      return "too-many-queues"
    end
  end
  return nil
end

-- Returns the draft as a message that is counted and logged, but waits nowhere yet.
function accept.create(draft, due)
  local message = messages.create(draft, due)
  if message.route.blob then
    require("blobs").hold(message.route.blob)
  end
  counts.add("published", 1)
  usage.add("pending", message.bytes)
  admission.enter(message, draft.flow_limits)
  history.log(message, "CREATED", nil, message.due)
  return message
end

-- A record has ended as soon as it is stored, and is in none of the counts.
local function store_record(draft)
  local message = messages.create(draft, call.now)
  if message.route.blob then
    require("blobs").hold(message.route.blob)
  end
  message.phase = "delivered"
  messages.save(message)
  history.log(message, "DELIVERED")
  history.retire(message)
  return draft.id
end

-- Stores a draft and returns its id, or the id of the message it duplicates.
local function store(draft)
  if draft.is_record then
    return store_record(draft)
  end
  local first = draft.dedup and require("dedup").note(draft.id, draft.dedup)
  if first then
    return first
  end
  local due = draft.debounce and require("debounce")(draft.id, draft.debounce) or due_times.of(draft)
  due_times.place(accept.create(draft, due))
  return draft.id
end

local function drop_blobs_of_duplicates(drafts, ids)
  for i, draft in ipairs(drafts) do
    local blob = ids[i] ~= draft.id and messages.route_of(draft).blob
    if blob then
      require("blobs").drop_if_unheld(blob)
    end
  end
end

-- Stores drafts. Returns their ids, and whether any is that of an earlier message.
function accept.all(drafts)
  local ids, has_duplicates = {}, false
  for i = 1, #drafts do
    ids[i] = store(drafts[i])
    has_duplicates = has_duplicates or ids[i] ~= drafts[i].id
  end
  if has_duplicates then
    drop_blobs_of_duplicates(drafts, ids)
  end
  return ids, has_duplicates
end

return accept
