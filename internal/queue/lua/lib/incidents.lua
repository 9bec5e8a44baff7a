-- What has gone wrong since alerts last looked. Like incidents are counted as one
-- entry, so that ten thousand failures are read as cheaply as one, wherever their dead
-- letters have gone by then.
--
-- incidents  a hash by key of {kind, subject, origin, cause, example, count}

local bulk = require("bulk")
local call = require("call")
local damage = require("damage")
local notify = require("notify")

local MAX_ENTRIES = 200
local SHAPE = { kind = "string", subject = "string", origin = "string", cause = "string", example = "string" }

local incidents = { key = call.key("incidents") }
local changes, loaded, entries = nil, {}, nil

local function load(key)
  if loaded[key] == nil then
    local packed = redis.call("HGET", incidents.key, key)
    local entry = packed and damage.unpack(packed, SHAPE)
    loaded[key] = entry and damage.is_count(entry.count) and entry
  end
  return loaded[key]
end

-- The buffer is made only when needed, which spares other scripts the check of its key.
local function save(key, entry)
  changes = changes or bulk.hash(incidents.key)
  loaded[key], changes[key] = entry, entry and cmsgpack.pack(entry)
end

-- Counts an incident. With too many entries, it counts among the others of its kind, which have no subject.
function incidents.note(incident, count)
  -- Ports and times would make each cause differ from the last.
  local cause = (incident.cause or ""):gsub("%d%d%d%d+", "")
  local key = incident.kind .. " " .. (incident.subject or "") .. " " .. cause
  entries = entries or redis.call("HLEN", incidents.key)
  if not load(key) then
    entries = entries + 1
    if entries > MAX_ENTRIES then
      key, incident.subject, incident.origin = incident.kind, nil, nil
    end
  end
  local earlier = load(key)
  incident.count = (earlier and earlier.count or 0) + (count or 1)
  save(key, incident)
  if not earlier then
    notify("trouble")
  end
end

-- Notes a message that has run out of attempts. A workflow notes its own runs, and
-- customers' endpoints have a health of their own.
function incidents.note_dead_letter(message)
  local route = message.route
  if route.alert or route.webhook or route.run then
    return
  end
  incidents.note({
    kind = route.schedule and "schedule" or "dead",
    subject = route.schedule or route.path or route.pull,
    origin = route.origin,
    cause = message.failure,
    example = message.id,
  })
end

-- Returns every entry, with its key.
function incidents.all()
  local all = {}
  for i, key in ipairs(redis.call("HKEYS", incidents.key)) do
    all[i] = load(key) or { count = 0 }
    all[i].key = key
  end
  return all
end

-- Takes away what has been read, and leaves what has been counted since.
function incidents.take(key, count)
  local entry = load(key)
  if entry then
    entry.count = entry.count - count
  end
  save(key, entry and entry.count > 0 and entry or false)
end

return incidents
