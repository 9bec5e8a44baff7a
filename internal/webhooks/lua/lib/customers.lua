-- Customers and their endpoints.
--
-- customers             a hash of id to four values: version, endpoints' ids, entries, customer
-- customer-uids         a hash of uid to id
-- customers:<standing>  a sorted set of the entries (see list_customers.go) of those with one of the STANDINGS
-- endpoints             a hash of id to endpoint, which scripts do not decode
-- endpoint-health       a hash of id to Go's Health, for every endpoint

local call = require("call")

local customers = {
  OPERATOR = "/operator",
  ROWS = call.key("customers"),
  UIDS = call.key("customer-uids"),
  ENDPOINTS = call.key("endpoints"),
  HEALTH = call.key("endpoint-health"),
}

local STANDINGS = { "empty", "enabled", "mixed", "disabled" }

-- Returns {version, endpoints, entries, packed}, or nil if there is no such customer.
function customers.get(id)
  local row = redis.call("HGET", customers.ROWS, id)
  if not row then
    return nil
  end
  local offset, version, endpoints, entries = cmsgpack.unpack_limit(row, 3)
  return { version = version, endpoints = endpoints, entries = entries, packed = row:sub(offset + 1) }
end

-- Returns nil if there is no such endpoint.
function customers.health(endpoint)
  local packed = redis.call("HGET", customers.HEALTH, endpoint)
  return packed and cmsgpack.unpack(packed) or nil
end

function customers.set_health(endpoint, health)
  -- An empty table would be packed as an array.
  call.write("HSET", customers.HEALTH, endpoint, next(health) and cmsgpack.pack(health) or "\128")
end

local function standing_of(endpoints)
  local disabled = 0
  for _, endpoint in ipairs(endpoints) do
    if (customers.health(endpoint) or {}).disabled_by then
      disabled = disabled + 1
    end
  end
  if #endpoints == 0 then
    return "empty"
  end
  return disabled == 0 and "enabled" or disabled == #endpoints and "disabled" or "mixed"
end

local function unlist(id)
  for _, entry in ipairs((customers.get(id) or { entries = {} }).entries) do
    for _, standing in ipairs(STANDINGS) do
      call.write("ZREM", call.key("customers:" .. standing), entry)
    end
  end
end

-- Stores a customer as its next version, once its endpoints' health is stored.
function customers.put(id, customer)
  unlist(id)
  local row = cmsgpack.pack(customer.version + 1, customer.endpoints, customer.entries) .. customer.packed
  call.write("HSET", customers.ROWS, id, row)
  local index = call.key("customers:" .. standing_of(customer.endpoints))
  for _, entry in ipairs(customer.entries) do
    call.write("ZADD", index, 0, entry)
  end
end

function customers.remove(id)
  unlist(id)
  call.write("HDEL", customers.ROWS, id)
end

-- Disables an endpoint for its failures, and stores health, which is its own.
function customers.disable(id, endpoint, health)
  health.disabled_by, health.disabled_at = "automatic", call.now
  customers.set_health(endpoint, health)
  local customer = customers.get(id)
  if customer then
    customers.put(id, customer)
  end
end

return customers
