#!lua flags=allow-oom
-- One step of deleting an incarnation's data. Sealing swaps meta, without which no other
-- script runs, for the key "deleted", with which the app cannot be set up again.
--
-- Input   {step, incarnation, keys, successor}
-- Result  whether the keyspace was sealed for that incarnation before the step

local call = require("call")

local SEAL = call.key("deleted")

local input = cmsgpack.unpack(ARGV[1])
local seal = redis.call("GET", SEAL)
local owner = redis.pcall("HGET", call.meta, "incarnation") -- a damaged app can be deleted too
local is_sealed, is_owner = seal == input.incarnation, owner == input.incarnation

local steps = {}

function steps.seal()
  if not seal and (is_owner or type(owner) ~= "string") then
    redis.call("SET", SEAL, input.incarnation)
    redis.call("UNLINK", call.meta)
  end
end

function steps.keys()
  for _, key in ipairs(is_sealed and input.keys or {}) do
    if key ~= SEAL then
      redis.call("UNLINK", key) -- which frees a big key's memory in the background
    end
  end
end

function steps.unseal()
  if is_sealed then
    redis.call("UNLINK", SEAL)
  end
end

-- Takes back a set-up that came too late.
function steps.withdraw()
  if is_owner then
    redis.call("UNLINK", call.meta)
  end
end

-- Hands an app that was never deleted to its successor. One that was never used may be
-- a late set-up, whose signing keys must not pass on.
function steps.succeed()
  if not is_owner then
    return
  elseif redis.call("EXISTS", call.key("tally"), call.key("plans"), call.key("topics"), call.key("kv-index")) == 0 then
    redis.call("UNLINK", call.meta)
  else
    redis.call("HSET", call.meta, "incarnation", input.successor)
  end
end

steps[input.step]()
return cmsgpack.pack(is_sealed)
