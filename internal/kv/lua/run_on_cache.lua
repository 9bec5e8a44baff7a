#!lua flags=allow-oom
-- Runs commands on the evicting instance, as one step. It keeps no state of its
-- own there, since that could be evicted, and so it must never be sent twice.
--
-- Input   {operations, reply_limit}
-- Result  a result for each; see lib/commands.lua

local commands = require("commands")

local input = cmsgpack.unpack(ARGV[1])
commands.begin(input.operations, input.reply_limit)
local results = {}
for i, operation in ipairs(input.operations) do
  results[i] = commands.stopped(operation) or commands.run(operation)
end
return cmsgpack.pack(results)
