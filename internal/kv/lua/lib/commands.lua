-- Runs allow-listed commands. One that would hold Redis for long, outgrow its room
-- or have too large a reply is refused before it runs. Go has checked each command
-- and prefixed its keys.
--
-- An operation is {args, keys, writes, weigh, reads, removes, counter, in_transaction}. A result
-- is a reply, {err, refused}, or {integer} for a number as text, since Lua's have only 53 bits.

local measure = require("measure")
local weighers = require("weighers")

local MAX_ELEMENTS, MAX_STEPS = constants.MAX_REPLY_ELEMENTS, constants.MAX_STEPS
local MAX_ADDED_BYTES, MAX_VALUE_BYTES = constants.MAX_ADDED_BYTES, constants.MAX_VALUE_BYTES
local MAX_SAMPLED_BYTES = 64 * MAX_VALUE_BYTES -- as weighing is work too

local commands = {}

-- What the request may still use.
local left

-- Returns about how many bytes the commands have stored beyond their arguments.
function commands.added_bytes()
  return math.ceil(MAX_ADDED_BYTES - left.added)
end

local function too_large(what)
  return { err = "ERR the reply would be too large: " .. what }
end

local function too_many_bytes()
  return too_large("the request's replies pass their limit in bytes")
end

local function too_slow(name)
  local text = "ERR %s would take too long: a request may do the work of %d members; use smaller keys or ranges"
  return { err = text:format(name, MAX_STEPS) }
end

local function take_reply(cost)
  local elements = cost.elements or 0
  if elements > MAX_ELEMENTS then
    return too_large("it has more than " .. MAX_ELEMENTS .. " elements")
  elseif elements > left.elements then
    return too_large("the request's replies pass their limit in elements")
  end
  left.elements = left.elements - elements
  return (cost.bytes or 0) > left.bytes and too_many_bytes() or nil
end

local function take_room(name, cost)
  local adds = cost.adds or 0
  if (cost.length or 0) > MAX_VALUE_BYTES then
    return { err = ("ERR %s would make the value too large: a value may have %d bytes"):format(name, MAX_VALUE_BYTES) }
  elseif adds > left.added then
    return { err = ("ERR %s would store too much: a request may copy or pad %d bytes"):format(name, MAX_ADDED_BYTES) }
  elseif adds > 0 and left.room then
    local growth = math.max(adds - (cost.replaces and measure.stored(cost.replaces) or 0), 0)
    if growth > math.max(left.room, 0) then
      local text = "OOM %s would add about %d bytes, which is more than the app's storeBytes quota has left"
      return { err = text:format(name, growth) }
    end
    left.room = left.room - growth
  end
  left.added = left.added - adds
  return nil
end

-- Returns the error for a command that would cost too much, or else nil and its reply's bytes.
local function weigh(weigher, operation)
  local name = operation.args[1]
  if left.bytes < 0 then
    return too_many_bytes()
  elseif left.steps < 0 or measure.sampled_bytes > MAX_SAMPLED_BYTES then
    return too_slow(name)
  end
  -- If weighing fails, so will the command, with the error that its caller expects.
  local weighed, cost = pcall(weigher, operation.args, operation.keys, left)
  if not weighed then
    return nil
  elseif cost.err then
    return cost
  end
  local steps = cost.steps or 0
  local refusal = take_reply(cost) or (steps > left.steps and too_slow(name)) or take_room(name, cost)
  if not refusal then
    left.steps = left.steps - steps
  end
  return refusal, cost.bytes
end

local function allow(reply_bytes, room)
  left = { elements = 3 * MAX_ELEMENTS, steps = MAX_STEPS, added = MAX_ADDED_BYTES, bytes = reply_bytes, room = room }
  measure.sampled_bytes = 0
end

local function has_any(set, keys)
  for _, key in ipairs(keys) do
    if set[key] then
      return true
    end
  end
  return false
end

-- Weighs a transaction by its keys as they are before it, and returns the first refusal.
-- A key that it removes from may be small by the time it is used, so that is not judged.
local function weigh_transaction(operations)
  local shrunk = {}
  for _, operation in ipairs(operations) do
    local weigher = weighers[operation.weigh]
    if weigher and not has_any(shrunk, operation.keys) then
      local refusal, bytes = weigh(weigher, operation)
      if refusal then
        return refusal
      end
      left.bytes = left.bytes - (bytes or 0)
    end
    for _, key in ipairs(operation.removes and operation.keys or {}) do
      shrunk[key] = true
    end
  end
  return nil
end

local aborted

-- Comes before the operations run. room, if given, is what the app's quota has left.
function commands.begin(operations, reply_bytes, room)
  allow(reply_bytes, room)
  if operations[1].in_transaction then
    local refusal = weigh_transaction(operations)
    aborted = refusal and { err = "EXECABORT nothing was run, as a command got: " .. refusal.err }
    allow(reply_bytes, room)
  end
end

-- Redis would have run a command that is refused here, and those after it may count on
-- that, as a DEL does on the LRANGE or COPY before it.
local first_cause, causes_by_key = nil, {}

local function refuse(operation, refusal)
  first_cause = first_cause or refusal.err
  for _, key in ipairs(operation.keys or {}) do
    causes_by_key[key] = causes_by_key[key] or refusal.err
  end
  return { err = refusal.err, refused = true }
end

-- Returns the error for an operation that another's refusal stops, or nil.
function commands.stopped(operation)
  if not first_cause then
    return aborted
  elseif operation.in_transaction then
    return { err = "ERR not run, as an earlier command of the transaction got: " .. first_cause }
  end
  for _, key in ipairs(operation.writes or {}) do
    if causes_by_key[key] then
      return { err = "ERR not run, as an earlier command on the same key got: " .. causes_by_key[key] }
    end
  end
  return nil
end

function commands.run(operation)
  local args, weigher = operation.args, weighers[operation.weigh]
  local refusal = weigher and weigh(weigher, operation)
  if refusal then
    return refuse(operation, refusal)
  end

  local reply = redis.pcall(unpack(args))
  if type(reply) == "table" and reply.ok then
    return reply.ok
  elseif operation.counter and type(reply) == "number" and math.abs(reply) >= 2 ^ 53 then
    return { integer = args[1] == "HINCRBY" and redis.call("HGET", args[2], args[3]) or redis.call("GET", args[2]) }
  end
  left.bytes = left.bytes - measure.reply(reply)
  return left.bytes < 0 and operation.reads and refuse(operation, too_many_bytes()) or reply
end

return commands
