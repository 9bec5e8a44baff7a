-- A route is the part of a record that scripts read; record.go lists its fields. Messages
-- to one destination mostly have the same, so it is decoded once and then shared.
-- It must not be changed. Decoding adds
--
--   packed   the bytes that it came from
--   fetcher  see fetchers.lua

local damage = require("damage")
local fetchers = require("fetchers")

local SHAPE = {
  size = "number",
  origin = "string",
  path = "string",
  blob = "string",
  queue = "string",
  flow = "string",
  holds_up = "string",
}

local routes = {}
local known, last_length = {}, 0

local function decode(text, offset)
  local ok, after, route = pcall(cmsgpack.unpack_one, text, offset)
  if not (ok and damage.fits(route, SHAPE) and damage.is_count(route.size)) then
    return nil
  end
  route.packed, route.fetcher = text:sub(offset + 1, after), fetchers.of(route)
  if not (route.fetcher or (route.origin and route.path)) then
    return nil
  end
  known[route.packed], last_length = known[route.packed] or route, #route.packed
  return known[route.packed]
end

-- Returns the route that starts after so many bytes of a text, or nil if there is none.
-- A packed value is never the start of another, so a guess at its length cannot mislead.
function routes.read(text, offset)
  return known[text:sub(offset + 1, offset + last_length)] or decode(text, offset)
end

-- Returns a route that is like another, but for some fields.
function routes.with(route, changes)
  for field, value in pairs(route) do
    if changes[field] == nil and field ~= "packed" and field ~= "fetcher" then
      changes[field] = value
    end
  end
  return decode(cmsgpack.pack(changes), 0)
end

return routes
