-- Requests that are too big for one script. Their pages are staged one by one, and
-- the last commits the request. Until then it can be discarded, and has stored no
-- message. From then on nothing can refuse it, and its pages are accepted in order.
--
-- staged                  requests, scored by when their publisher counts as gone
-- staged:<id>             a hash: each page under its number, and the fields
--                           pages, taken   how many have been added, and taken off again
--                           bytes          what those that are left count as "pending"
--                           committed      when it was
-- staged-ids:<id>:<page>  for a while, the result of a page that another node accepted
--
-- A page is a packed list of drafts, and holds their blobs.

local accept = require("accept")
local blobs = require("blobs")
local bulk = require("bulk")
local call = require("call")
local damage = require("damage")
local messages = require("messages")
local usage = require("usage")

local SILENCE_MS = 10000 -- twice the time that a call may take
local DRAFT = { id = "string", record = "string", at = "number", delay = "number" }

local staging = {}

local index = bulk.sorted_set(call.key("staged"))

-- Returns a request, which has no pages if there is none.
function staging.get(id)
  local key = call.key("staged:" .. id)
  local pages, taken, bytes, committed = unpack(redis.call("HMGET", key, "pages", "taken", "bytes", "committed"))
  return {
    id = id,
    key = key,
    changes = bulk.hash(key),
    pages = tonumber(pages) or 0,
    taken = tonumber(taken) or 0,
    bytes = tonumber(bytes) or 0,
    committed = tonumber(committed),
  }
end

function staging.ids_key(request, number)
  return call.key("staged-ids:" .. request.id .. ":" .. number)
end

local function save(request, added_bytes)
  local is_left = request.taken < request.pages
  added_bytes = is_left and added_bytes or -request.bytes
  usage.add("pending", added_bytes)
  request.bytes = request.bytes + added_bytes
  for _, field in ipairs({ "pages", "taken", "bytes", "committed" }) do
    request.changes[field] = is_left and request[field] or false
  end
  index[request.id] = is_left and call.now + SILENCE_MS
end

-- A hold cannot be taken back if the script fails, so it changes only at the commit.
local function change_holds(drafts, change)
  local ids = {}
  for _, draft in ipairs(drafts) do
    local blob = messages.route_of(draft).blob
    if blob then
      ids[blob] = true
    end
  end
  call.on_commit("state", function()
    for id in pairs(ids) do
      change(id)
    end
  end)
end

-- Adds the next page, or returns why its drafts cannot be stored.
function staging.add(request, page, commits)
  local drafts = cmsgpack.unpack(page)
  local rejection = accept.rejection(drafts)
  if rejection then
    return rejection
  end
  change_holds(drafts, blobs.hold)
  request.pages, request.committed = request.pages + 1, commits and call.now
  request.changes[tostring(request.pages)] = page
  save(request, #page)
  return nil
end

local function is_draft(draft)
  if not (damage.fits(draft, DRAFT) and draft.id) then
    return false
  end
  local ok, route = pcall(messages.route_of, draft)
  return ok and route ~= nil
end

local function readable_drafts(page)
  local drafts = damage.unpack(page, {})
  for _, draft in ipairs(drafts or {}) do
    if not is_draft(draft) then
      return false
    end
  end
  return drafts
end

-- Takes the next page off, and returns its drafts, or false if it is damaged.
function staging.take(request)
  request.taken = request.taken + 1
  local page = redis.call("HGET", request.key, request.taken) or ""
  request.changes[tostring(request.taken)] = false
  save(request, -#page)
  local drafts = readable_drafts(page)
  change_holds(drafts or {}, blobs.release)
  return drafts
end

-- Accepts the next page of a committed request. Returns its ids, or false if it is damaged.
function staging.accept(request)
  local drafts = staging.take(request)
  for _, draft in ipairs(drafts or {}) do
    -- Its time may have come since earlier pages went on timers, and it must not pass those.
    if draft.at and draft.at > request.committed then
      draft.at = math.max(draft.at, call.now + 1)
    end
  end
  return drafts and (accept.all(drafts))
end

return staging
