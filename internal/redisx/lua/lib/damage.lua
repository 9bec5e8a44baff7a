-- Reading stored values that may be garbage. Whoever reads one puts a stand-in in
-- its place, so that it fails no script.

local damage = {}

function damage.is_count(value)
  return type(value) == "number" and value >= 0 and value < 2 ^ 53 and value % 1 == 0
end

function damage.is_entry_id(value)
  return type(value) == "string" and value:find("^%d+%-%d+$") ~= nil
end

-- Returns whether a value is a table whose fields have the types that a shape
-- gives them by name. Fields may be absent, and others present.
function damage.fits(value, shape)
  if type(value) ~= "table" then
    return false
  end
  for name, field in pairs(value) do
    if shape[name] and shape[name] ~= type(field) then
      return false
    end
  end
  return true
end

-- Returns the table that is packed, or false if that does not fit the shape.
function damage.unpack(packed, shape)
  local ok, value = pcall(cmsgpack.unpack, packed)
  return ok and damage.fits(value, shape) and value
end

return damage
