-- What a command would cost, found before it runs. A weigher takes the command's
-- arguments, its keys, and what is left of the request's allowances, from which it
-- takes the steps that it spends itself. It returns any of these:
--
-- elements, bytes  of the reply
-- steps            of work, each about what it takes to add a member to a set
-- length           of the string that it would leave
-- adds, replaces   the bytes that it would store, and the key that they would replace
-- err              why it must not run, whatever is left
--
-- A weigher may fail only where the command would.

local measure = require("measure")

local MAX_ELEMENTS = constants.MAX_REPLY_ELEMENTS
local PER_READ = 16 -- values can be a megabyte each
local BYTES_PER_STEP, HASHED_BYTES_PER_STEP = 1024, 256
-- How many of each take one step.
local COMPARISONS, SKIPS, TABLE_CELLS, LIST_SKIPS = 10, 100, 50, 1000
local REGISTER_BYTES, REGISTER_STEPS = 12304, 50 -- of one HyperLogLog
local SORTED_MEMBER_OVERHEAD_BYTES, SORTING_STEPS = 100, 3 -- of one member

local weighers = {}

local function integer(text)
  return text and text:find("^%-?%d+$") and tonumber(text)
end

-- Redis reads an option up to a NUL.
local function word(text)
  return (text or ""):match("^%Z*"):upper()
end

-- Returns the number after the last use of an option.
local function option_number(args, first, name)
  for i = #args - 1, first, -1 do
    if word(args[i]) == name then
      return integer(args[i + 1])
    end
  end
  return nil
end

-- Returns the first index of a range, and its length. Negative ends count from the back.
local function span(size, first, last)
  first, last = first < 0 and math.max(size + first, 0) or first, last < 0 and size + last or last
  return first, math.max(math.min(last, size - 1) - first + 1, 0)
end

local function member_steps(count, bytes)
  return count * math.max(1, bytes / HASHED_BYTES_PER_STEP)
end

-- Strings, bitmaps and HyperLogLogs

local function length_of(key)
  return tonumber(redis.pcall("STRLEN", key)) or 0
end

function weighers.string(_, keys)
  return { bytes = length_of(keys[1]) }
end

function weighers.strings(_, keys)
  local bytes = 0
  for _, key in ipairs(keys) do
    bytes = bytes + length_of(key)
  end
  return { bytes = bytes }
end

function weighers.substring(args)
  return { bytes = select(2, span(length_of(args[2]), integer(args[3]), integer(args[4]))) }
end

function weighers.common_subsequence(_, keys)
  return { steps = (length_of(keys[1]) + 1) * (length_of(keys[2]) + 1) / TABLE_CELLS }
end

function weighers.append(args)
  return { length = redis.call("STRLEN", args[2]) + #args[3] }
end

local function extended(key, length)
  return { length = length, adds = math.max(length - redis.call("STRLEN", key), 0) }
end

function weighers.set_range(args)
  return extended(args[2], args[4] == "" and 0 or integer(args[3]) + #args[4])
end

function weighers.set_bit(args)
  return extended(args[2], math.floor(integer(args[3]:match("^%Z*")) / 8) + 1)
end

function weighers.bit_fields(args)
  local bits = 0
  for i = 3, #args - 2 do
    local action = word(args[i])
    if action == "SET" or action == "INCRBY" then
      local width, in_fields, offset = args[i + 1]:match("%d+"), args[i + 2]:match("^(#?)(%d+)")
      bits = math.max(bits, offset * (in_fields == "#" and width or 1) + width)
    end
  end
  return extended(args[2], math.ceil(bits / 8))
end

function weighers.bit_search(_, keys)
  return { steps = length_of(keys[1]) / BYTES_PER_STEP }
end

function weighers.bit_operation(_, keys)
  local longest = 0
  for i = 2, #keys do
    longest = math.max(longest, length_of(keys[i]))
  end
  return { steps = longest * (#keys - 1) / BYTES_PER_STEP, adds = longest, replaces = keys[1] }
end

-- Redis trusts a string that starts like a HyperLogLog, and some releases overrun
-- their registers on a long one.
function weighers.registers(args, keys)
  for _, key in ipairs(keys) do
    if length_of(key) > 2 * REGISTER_BYTES then
      return { err = "WRONGTYPE Key is not a valid HyperLogLog string value." }
    end
  end
  local merges = args[1] == "PFMERGE"
  return { steps = #keys * REGISTER_STEPS, adds = merges and REGISTER_BYTES or 0, replaces = keys[1] }
end

function weighers.copy(_, keys)
  local count, bytes, overhead = measure.members(keys[1])
  return { steps = member_steps(count, bytes), adds = count * (bytes + overhead), replaces = keys[2] }
end

-- Hashes

local function fields_bytes(key, fields, with_values, left)
  local bytes = measure.reply(fields)
  left.steps = left.steps - bytes / BYTES_PER_STEP
  for _, field in ipairs(with_values and fields or {}) do
    bytes = bytes + redis.call("HSTRLEN", key, field)
  end
  return bytes
end

function weighers.fields(args)
  local bytes = 0
  for i = 3, #args do
    bytes = bytes + redis.call("HSTRLEN", args[2], args[i])
  end
  return { bytes = bytes }
end

function weighers.hash(args, _, left)
  local cost = { elements = redis.call("HLEN", args[2]) }
  if cost.elements <= math.min(MAX_ELEMENTS, left.elements) then
    cost.bytes = fields_bytes(args[2], redis.call("HKEYS", args[2]), args[1] ~= "HKEYS", left)
  end
  return cost
end

-- Weighs some of a hash's fields by drawing as many at random.
local function drawn_fields(key, count, with_values, left)
  local cost, drawn = { elements = count, bytes = 0 }, 0
  while drawn < count and count <= math.min(MAX_ELEMENTS, left.elements) and cost.bytes <= left.bytes do
    local some = math.min(PER_READ, count - drawn)
    cost.bytes = cost.bytes + fields_bytes(key, redis.call("HRANDFIELD", key, -some), with_values, left)
    drawn = drawn + some
  end
  return cost
end

-- A negative count may repeat members, so it is not bounded by how many there are.
local function picked(count, size)
  return count < 0 and size > 0 and -count or math.max(math.min(count, size), 0)
end

function weighers.random_fields(args, _, left)
  return drawn_fields(args[2], picked(integer(args[3]) or 1, redis.call("HLEN", args[2])), args[4], left)
end

-- Lists

local function list_elements(key, first, last, left)
  local size = redis.call("LLEN", key)
  local start, count = span(size, first, last)
  local cost = { elements = count, bytes = 0 }
  if count > math.min(MAX_ELEMENTS, left.elements) then
    return cost
  end
  for from = start, start + count - 1, PER_READ do
    local bytes = measure.reply(redis.call("LRANGE", key, from, math.min(from + PER_READ, start + count) - 1))
    cost.bytes = cost.bytes + bytes
    left.steps = left.steps - bytes / BYTES_PER_STEP - math.min(from, size - from) / LIST_SKIPS
    if cost.bytes > left.bytes or left.steps < 0 then
      break
    end
  end
  return cost
end

local function list_end(key, side, count, left)
  if count < 1 then
    return {}
  end
  return list_elements(key, side == "LEFT" and 0 or -count, side == "LEFT" and count - 1 or -1, left)
end

function weighers.list_range(args, _, left)
  return list_elements(args[2], integer(args[3]), integer(args[4] or args[3]), left)
end

function weighers.list_pop(args, _, left)
  return list_end(args[2], args[1] == "LPOP" and "LEFT" or "RIGHT", integer(args[3]) or 1, left)
end

function weighers.list_move(args, _, left)
  return list_end(args[2], word(args[4]), 1, left)
end

function weighers.list_seek(args)
  return { steps = math.min(math.abs(integer(args[3])), redis.call("LLEN", args[2])) / LIST_SKIPS }
end

function weighers.list_trim(args)
  local size = redis.call("LLEN", args[2])
  return { steps = (size - select(2, span(size, integer(args[3]), integer(args[4])))) / LIST_SKIPS }
end

function weighers.list_search(args)
  return { steps = redis.call("LLEN", args[2]) / COMPARISONS }
end

function weighers.list_positions(args, _, left)
  local size, most = redis.call("LLEN", args[2]), option_number(args, 4, "MAXLEN") or 0
  local count = option_number(args, 4, "COUNT") or 1
  local cost = { steps = (most > 0 and math.min(most, size) or size) / COMPARISONS }
  cost.elements = count > 0 and math.min(count, size) or size
  if cost.elements > MAX_ELEMENTS and cost.steps <= left.steps then
    local trial = { unpack(args) }
    trial[#args + 1], trial[#args + 2] = "COUNT", MAX_ELEMENTS + 1
    cost.elements, left.steps = #redis.call(unpack(trial)), left.steps - cost.steps
  end
  return cost
end

-- Sets and sorted sets, whose members are small

local function members(key, count)
  local size, bytes = measure.members(key)
  count = picked(count, size)
  return { elements = count, bytes = count * bytes }
end

-- Members are sampled only if that many of the longest could pass the limit.
local function counted_members(key, count, left)
  return count * constants.MAX_NAME_BYTES > left.bytes and members(key, count) or { elements = count }
end

function weighers.set(args, _, left)
  return counted_members(args[2], redis.call("SCARD", args[2]), left)
end

function weighers.some_members(args)
  return members(args[2], integer(args[3]) or 1)
end

-- LMPOP and ZMPOP take from the first key that exists.
function weighers.first_pop(args, keys, left)
  local count = option_number(args, #keys + 4, "COUNT") or 1
  for _, key in ipairs(keys) do
    if redis.call("EXISTS", key) == 1 then
      return args[1] == "LMPOP" and list_end(key, word(args[#keys + 3]), count, left) or members(key, count)
    end
  end
  return {}
end

-- One page of HSCAN, SSCAN or ZSCAN, whose options Go has checked.
function weighers.page(args, _, left)
  local count, pattern = 10, ""
  for i = 4, #args, 2 do
    if word(args[i]) == "COUNT" then
      count = integer(args[i + 1])
    else
      pattern = args[i + 1]
    end
  end
  local cost = members(args[2], count)
  if args[1] == "HSCAN" then
    cost = drawn_fields(args[2], cost.elements, true, left)
  end
  -- What follows a star may be tried at each byte of a member.
  cost.steps = cost.bytes * #(pattern:match("%*(.*)") or "") / BYTES_PER_STEP / COMPARISONS
  return cost
end

-- Weighs set algebra. combine takes the sizes of the sources, and returns how many
-- members it visits and the most that it can yield.
local function algebra(args, keys, left, combine)
  local stores = args[1]:find("STORE") ~= nil
  local sizes, total, total_bytes = {}, 0, 0
  for i = stores and 2 or 1, #keys do
    local count, bytes = measure.members(keys[i])
    sizes[#sizes + 1], total, total_bytes = count, total + count, total_bytes + count * bytes
  end
  left.steps = left.steps - #keys
  local bytes = total_bytes / math.max(total, 1)
  local visited, yielded = combine(sizes, total)
  local sorts = args[1]:find("^Z") ~= nil
  local overhead = SORTED_MEMBER_OVERHEAD_BYTES / (sorts and 1 or 2)
  local steps = member_steps(visited, bytes) + (sorts and yielded * SORTING_STEPS or 0)
  return { steps = steps, adds = stores and yielded * (bytes + overhead), replaces = keys[1] }
end

function weighers.union(args, keys, left)
  return algebra(args, keys, left, function(_, total)
    return total, total
  end)
end

function weighers.intersection(args, keys, left)
  return algebra(args, keys, left, function(sizes)
    local smallest = math.min(unpack(sizes))
    return smallest * #sizes, smallest
  end)
end

function weighers.difference(args, keys, left)
  return algebra(args, keys, left, function(sizes, total)
    return math.min(sizes[1] * #sizes, total), sizes[1]
  end)
end

-- Returns the length of a sorted set's range, and the steps to its offset. The
-- key is at an index of args, and the command's name may stand for options.
local function range(args, at)
  local options = args[1]
  local offset, limit = 0, -1
  for i = at + 3, #args do
    local option = word(args[i])
    if option == "LIMIT" then -- the last one counts
      offset, limit = integer(args[i + 1]), integer(args[i + 2])
    elseif option == "REV" or option == "BYSCORE" or option == "BYLEX" then
      options = options .. option
    end
  end
  local key, low, high = unpack(args, at, at + 2)
  local size = redis.call("ZCARD", key)
  local by = options:find("BYSCORE") and "ZCOUNT" or options:find("BYLEX") and "ZLEXCOUNT"
  if not by then
    return select(2, span(size, integer(low), integer(high))), 0
  elseif offset < 0 then
    return 0, size / COMPARISONS -- Redis walks to the end
  elseif options:find("REV") then
    low, high = high, low
  end
  local count = math.max(redis.call(by, key, low, high) - offset, 0)
  return limit < 0 and count or math.min(count, limit), math.min(offset, size) / COMPARISONS
end

local function stored_members(source, count, destination)
  local _, bytes, overhead = measure.members(source)
  return { steps = member_steps(count, bytes), adds = count * (bytes + overhead), replaces = destination }
end

function weighers.range(args, _, left)
  local count, steps = range(args, 2)
  local cost = counted_members(args[2], count, left)
  cost.steps = steps
  return cost
end

function weighers.removed_range(args)
  return { steps = (range(args, 2)) }
end

function weighers.stored_range(args, keys)
  local count, steps = range(args, 3)
  local cost = stored_members(keys[2], count, keys[1])
  cost.steps = cost.steps + steps
  return cost
end

-- Geo

function weighers.places(args)
  return { elements = #args - 2 }
end

-- Returns a search's area as a command that only reads, then its COUNT, and
-- whether it has ANY.
local function area_of(args)
  local stores = args[1] == "GEOSEARCHSTORE"
  local trial = { stores and "GEOSEARCH" or args[1]:match("^%u+") .. (args[1]:find("RADIUS") and "_RO" or "") }
  local shapes = { FROMMEMBER = 1, FROMLONLAT = 2, BYRADIUS = 2, BYBOX = 3 }
  local i, count, any = stores and 3 or 2, nil, false
  local function keep(words)
    for _ = 1, words do
      trial[#trial + 1], i = args[i], i + 1
    end
  end
  keep(args[1]:find("BYMEMBER") and 4 or args[1]:find("RADIUS") and 5 or 1)
  while i <= #args do
    local option = word(args[i])
    if shapes[option] then
      keep(1 + shapes[option])
    elseif option == "COUNT" then
      count, i = integer(args[i + 1]), i + 2
    else
      any, i = any or option == "ANY", i + (option:find("^STORE") and not stores and 2 or 1)
    end
  end
  return trial, count, any
end

-- Redis gathers all that lie in an area before it applies COUNT. A trial with ANY
-- counts them, and stops once they are too many.
function weighers.area(args, keys, left)
  local trial, count, any = area_of(args)
  local source = trial[2]
  local passed = redis.call("ZCARD", source) / SKIPS -- some lie near the area, and not in it
  if passed > left.steps then
    return { steps = passed }
  end
  local most = math.floor(left.steps / 2) + 1
  for _, option in ipairs({ "COUNT", any and math.min(count, most) or most, "ANY" }) do
    trial[#trial + 1] = option
  end
  local found = #redis.call(unpack(trial))
  left.steps = left.steps - found
  local yielded = math.max(math.min(found, count or found), 0)
  local destination = args[1] == "GEOSEARCHSTORE" and keys[1] or keys[#keys]
  local cost = #keys > 1 and stored_members(source, yielded, destination) or { elements = yielded }
  cost.steps = math.max(cost.steps or 0, found) + passed
  return cost
end

return weighers
