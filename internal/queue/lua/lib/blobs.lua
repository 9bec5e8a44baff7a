-- Large bodies, which scripts count references to but never read. A blob is
-- uploaded with an expiry, so one that nothing comes to hold goes by itself.

local call = require("call")

local HOLDERS = call.key("blob-holders")

local blobs = {}

function blobs.exists(id)
  return redis.call("EXISTS", call.key("blob:" .. id)) == 1
end

function blobs.hold(id)
  if call.write("HINCRBY", HOLDERS, id, 1) == 1 then
    call.write("PERSIST", call.key("blob:" .. id))
  end
end

-- Frees the memory now rather than when the blob expires.
function blobs.drop_if_unheld(id)
  if redis.call("HEXISTS", HOLDERS, id) == 0 then
    call.write("UNLINK", call.key("blob:" .. id))
  end
end

function blobs.release(id)
  if call.write("HINCRBY", HOLDERS, id, -1) <= 0 then
    call.write("HDEL", HOLDERS, id)
    call.write("UNLINK", call.key("blob:" .. id))
  end
end

return blobs
