-- An app's durable keys. Their names are also in a set, so that listing them
-- never walks past the app's messages or another app's keys.
--
-- Input   {operations, reply_limit, values_limit}. An operation is one of
--         lib/commands.lua's, or {script, keys, named} for lib/upstash.lua. Its
--         writes lists the keys that it may create or remove, and with lifetime,
--         one that has no expiry gets that.
-- Result  {results, added}: a result for each, and the bytes stored beyond their
--         arguments; see lib/commands.lua

local call = require("call")
local commands = require("commands")
local originals = require("originals")
local upstash = require("upstash")
local value_sizes = require("value_sizes")

local key_values = { index_key = call.key("kv-index") }

local prefix_length = #call.key("kv:")

local function run_script(operation)
  local ok, result = pcall(upstash[operation.script], operation.keys, operation.named)
  if ok then
    return result
  end
  return { err = type(result) == "table" and result.err or tostring(result) }
end

local function note_write(key)
  local name = key:sub(prefix_length + 1)
  call.write(redis.call("EXISTS", key) == 1 and "SADD" or "SREM", key_values.index_key, name)
  value_sizes.update(name)
end

function key_values.run(input)
  commands.begin(input.operations, input.reply_limit, input.values_limit and input.values_limit - value_sizes.total())
  local results, written = {}, {}
  local is_exporting = originals.are_wanted()
  for i, operation in ipairs(input.operations) do
    if is_exporting then
      originals.keep(operation)
    end
    results[i] = commands.stopped(operation) or (operation.script and run_script or commands.run)(operation)
    for _, key in ipairs(operation.writes or {}) do
      written[key] = true
      if operation.lifetime then
        call.write("PEXPIRE", key, operation.lifetime, "NX")
      end
    end
  end
  for key in pairs(written) do
    note_write(key)
  end
  return { results = results, added = commands.added_bytes() }
end

-- Returns the next cursor, and the names on one page of the index that match a
-- pattern, as those whose keys exist and those whose keys have expired.
function key_values.scan(cursor, pattern, count)
  local next_cursor, names = unpack(redis.call("SSCAN", key_values.index_key, cursor, "MATCH", pattern, "COUNT", count))
  local live, expired = {}, {}
  for _, name in ipairs(names) do
    table.insert(redis.call("EXISTS", call.key("kv:" .. name)) == 1 and live or expired, name)
  end
  return next_cursor, live, expired
end

return key_values
