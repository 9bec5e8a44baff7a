#!lua flags=no-writes
-- Runs commands that only read, as one step.
--
-- ARGV[1]  the commands, in MessagePack
-- Result   their replies

local replies = {}
for i, command in ipairs(cmsgpack.unpack(ARGV[1])) do
  replies[i] = redis.call(unpack(command))
end
return replies
