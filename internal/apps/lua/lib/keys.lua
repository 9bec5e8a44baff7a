-- An app's keys: a {current, next} pair for JWTs, and one for Standard Webhooks.
-- The key of its redacted values' stand-ins is never rotated.

local call = require("call")

local keys = {}

-- The version of the app's credentials comes too, so that a claim pays no command for it.
function keys.read()
  local found =
    redis.call("HMGET", call.meta, "jwt_current", "jwt_next", "webhook_current", "webhook_next", "credentials_version")
  return {
    jwt = { current = found[1], next = found[2] },
    webhook = { current = found[3], next = found[4] },
    credentials_version = found[5] or nil,
  }
end

-- Writes one kind's pair with HSET, or with HSETNX to leave an existing one alone.
function keys.write(command, kind, pair)
  call.write(command, call.meta, kind .. "_current", pair.current)
  call.write(command, call.meta, kind .. "_next", pair.next)
end

-- Writes {jwt, webhook, redaction} likewise. An export may lack the last.
function keys.write_all(command, all)
  keys.write(command, "jwt", all.jwt)
  keys.write(command, "webhook", all.webhook)
  if all.redaction then
    call.write(command, call.meta, "redaction_key", all.redaction)
  end
end

return keys
