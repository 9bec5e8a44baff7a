#!lua flags=allow-oom
-- Changes a keyspace's format, if it has the one expected.
--
-- Input   {from, to}
-- Result  whether it had

local format = require("format")

local input = cmsgpack.unpack(ARGV[1])
local matches = format.get() == input.from
if matches then
  format.set(input.to)
end
return cmsgpack.pack(matches)
