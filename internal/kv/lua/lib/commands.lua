-- Runs allow-listed commands, and refuses a reply that would be too large before
-- Redis builds it. Go has checked each command and prefixed its keys.
--
-- An operation is {args, weigh, reads, counter}. A result is a reply, or {err}, or {integer} for
-- a number as text, since Lua's have only 53 bits.

local MAX_ELEMENTS = 10000

local commands = {}
local bytes_left
local elements_left = 3 * MAX_ELEMENTS -- which bounds how long one request holds Redis

local function too_large(what)
  return { err = "ERR the reply would be too large: " .. what }
end

local function range_length(args, by, reversed, offset, limit)
  local key, low, high = args[2], args[reversed and 4 or 3], args[reversed and 3 or 4]
  if by then
    return math.min(redis.call(by, key, low, high) - offset, limit < 0 and math.huge or limit)
  end
  local size = redis.call("ZCARD", key)
  local first, last = tonumber(args[3]) or 0, tonumber(args[4]) or 0
  first, last = first < 0 and math.max(size + first, 0) or first, last < 0 and size + last or last
  return math.min(last, size - 1) - first + 1
end

-- Each returns the elements and, as far as it can tell, the bytes of a reply.
local weighers = {}

function weighers.strings(args, last)
  local bytes = 0
  for i = 2, last or #args do
    bytes = bytes + (tonumber(redis.pcall("STRLEN", args[i])) or 0)
  end
  return 0, bytes
end

function weighers.string(args)
  return weighers.strings(args, 2)
end

function weighers.field(args)
  return 0, redis.call("HSTRLEN", args[2], args[3])
end

function weighers.hash(args)
  local fields, bytes = redis.call("HLEN", args[2]), 0
  if fields <= math.min(MAX_ELEMENTS, elements_left) then
    for _, field in ipairs(redis.call("HKEYS", args[2])) do
      bytes = bytes + #field + redis.call("HSTRLEN", args[2], field)
    end
  end
  return fields, bytes
end

function weighers.range(args)
  local by, reversed, offset, limit = false, false, 0, -1
  for i = 5, #args do
    local option = args[i]:upper()
    by = by or (option == "BYSCORE" and "ZCOUNT") or (option == "BYLEX" and "ZLEXCOUNT")
    reversed = reversed or option == "REV"
    if option == "LIMIT" then -- the last one counts
      offset, limit = tonumber(args[i + 1]) or 0, tonumber(args[i + 2]) or -1
    end
  end
  return math.max(range_length(args, by, reversed, offset, limit), 0), 0
end

local function size_of(reply)
  if type(reply) ~= "table" then
    return type(reply) == "string" and #reply or 0
  end
  local bytes = 0
  for _, element in ipairs(reply) do
    bytes = bytes + size_of(element) + 1
  end
  return bytes
end

function commands.set_reply_limit(bytes)
  bytes_left = bytes
end

-- Returns the error for a reply that would be too large, or nil.
local function weigh(weigher, args)
  if bytes_left < 0 then
    return too_large("the request's replies pass their limit in bytes")
  end
  -- If weighing fails, so will the command, with the error that its caller expects.
  local weighed, elements, bytes = pcall(weigher, args)
  if not weighed then
    return nil
  elseif elements > MAX_ELEMENTS then
    return too_large("it has more than " .. MAX_ELEMENTS .. " elements")
  elseif elements > elements_left then
    return too_large("the request's replies pass their limit in elements")
  end
  elements_left = elements_left - elements
  return bytes > bytes_left and too_large("the request's replies pass their limit in bytes") or nil
end

function commands.run(operation)
  local args, weigher = operation.args, weighers[operation.weigh]
  local refusal = weigher and weigh(weigher, args)
  if refusal then
    return refusal
  end

  local reply = redis.pcall(unpack(args))
  if type(reply) == "table" and reply.ok then
    return reply.ok
  elseif operation.counter and type(reply) == "number" and math.abs(reply) >= 2 ^ 53 then
    return { integer = args[1] == "HINCRBY" and redis.call("HGET", args[2], args[3]) or redis.call("GET", args[2]) }
  end
  bytes_left = bytes_left - size_of(reply)
  if bytes_left < 0 and operation.reads then
    return too_large("the request's replies pass their limit in bytes")
  end
  return reply
end

return commands
