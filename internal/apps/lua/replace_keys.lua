#!lua flags=allow-oom
-- Stores an export's keys, unless that would undo a rotation.
--
-- Input   {jwt, webhook, redaction}
-- Result  nil

local call = require("call")
local keys = require("keys")
local retired_keys = require("retired_keys")

return call.once(function(input)
  if retired_keys.has(input.jwt.current) then
    input.jwt = keys.read().jwt
  end
  keys.write_all("HSET", input)
  return nil
end)
