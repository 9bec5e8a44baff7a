#!lua flags=allow-oom
-- Replaces customers and their endpoints, each unless it has changed since it was read.
-- It stops at the first that is rejected.
--
-- Input   {swaps, limit}; see customerSwap in revision.go
-- Result  a rejection, or nil

local accept = require("accept")
local call = require("call")
local customers = require("customers")
local endpoint_counts = require("endpoint_counts")
local format = require("format")
local portal_tokens = require("portal_tokens")
local throttles = require("throttles")
local usage = require("usage")

local ERASURES = call.key("webhook-erasures")

local function rejection(swap, limit)
  local stored = customers.get(swap.id)
  if (stored and stored.version or 0) ~= swap.version then
    return "changed"
  elseif swap.uid and (redis.call("HGET", customers.UIDS, swap.uid) or swap.id) ~= swap.id then
    return "uid-taken"
  elseif not stored and swap.id ~= customers.OPERATOR and redis.call("HLEN", customers.ROWS) >= limit then
    return "too-many-customers"
  end
  return nil
end

local function health_after(endpoint)
  local health = customers.health(endpoint.id) or {}
  if endpoint.disabled and not health.disabled_by then
    health.disabled_by, health.disabled_at = "manual", call.now
  elseif health.disabled_by and not endpoint.disabled then
    health.disabled_by, health.disabled_at, health.failing_since = nil, nil, nil
    throttles.lift_hold(endpoint.id)
  end
  if endpoint.new_url then
    health.failing_since = nil
    throttles.lift_hold(endpoint.id)
  end
  return health
end

local function swap_endpoints(swap)
  for _, endpoint in ipairs(swap.put or {}) do
    call.write("HSET", customers.ENDPOINTS, endpoint.id, endpoint.packed)
    customers.set_health(endpoint.id, endpoint.health or health_after(endpoint))
    throttles.set_endpoint(endpoint.id, endpoint.rate)
  end
  for _, id in ipairs(swap.remove or {}) do
    throttles.set_endpoint(id, nil)
    throttles.lift_hold(id)
    endpoint_counts.forget(id)
    call.write("HDEL", customers.ENDPOINTS, id)
    call.write("HDEL", customers.HEALTH, id)
  end
end

local function swap_customer(swap)
  if swap.packed then
    customers.put(swap.id, {
      version = swap.version,
      endpoints = swap.endpoints or {},
      entries = swap.entries or {},
      packed = swap.packed,
    })
    call.write("ZREM", ERASURES, swap.id) -- if an import has brought it back
  else
    customers.remove(swap.id)
    call.write("ZADD", ERASURES, swap.erasure.due, swap.erasure.name)
    call.write("UNLINK", portal_tokens.keys(swap.id))
  end
  if swap.uid then
    call.write("HSET", customers.UIDS, swap.uid, swap.id)
  end
  if swap.old_uid and swap.old_uid ~= swap.uid then
    call.write("HDEL", customers.UIDS, swap.old_uid)
  end
  throttles.set_customer(swap.id, swap.rate)
  usage.set_config("customer:" .. swap.id, swap.size)
end

return call.once(function(input)
  for _, swap in ipairs(input.swaps) do
    local rejected = rejection(swap, input.limit)
    if rejected then
      return rejected
    end
    format.note_customer()
    if swap.drafts and not accept.rejection(swap.drafts) then
      accept.all(swap.drafts)
    end
    swap_endpoints(swap)
    swap_customer(swap)
  end
  return nil
end)
