-- The latest JWT keys that were rotated out, which an import must not bring back.
-- meta's jwt_retired holds their digests, each followed by a space.

local call = require("call")

local DIGEST_LENGTH, MAX_KEYS = 16, 100

local retired_keys = {}

local function digest(key)
  return redis.sha1hex(key):sub(1, DIGEST_LENGTH) .. " "
end

local function digests()
  return redis.call("HGET", call.meta, "jwt_retired") or ""
end

function retired_keys.add(key)
  call.write("HSET", call.meta, "jwt_retired", (digests() .. digest(key)):sub(-MAX_KEYS * (DIGEST_LENGTH + 1)))
end

function retired_keys.has(key)
  return digests():find(digest(key), 1, true) ~= nil
end

return retired_keys
