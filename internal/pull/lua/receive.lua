#!lua flags=allow-oom
-- Leases a pull queue's first messages to a consumer.
--
-- Input   {queue, count, lease, lease_ms}
-- Result  a view of each message

local call = require("call")
local lanes = require("lanes")
local leases = require("leases")
local lifecycle = require("lifecycle")
local messages = require("messages")
local pulls = require("pulls")

local function receive(input)
  local queue = pulls.lanes.get(input.queue)
  local ids = queue.waiting > 0 and lanes.pop(queue, input.count) or {}
  local expiry = leases.expiry(input.lease_ms + 1) -- never early, though call.now is rounded down
  messages.load(ids)
  for _, id in ipairs(ids) do
    lanes.take(queue)
    lifecycle.start_attempt(messages.expect(id, queue), input.lease, expiry)
  end
  return { lease = input.lease, ids = ids }
end

-- Only ids go in the kept reply, so that records are not written a second time.
local reply, received = call.once(receive)
received = received or cmsgpack.unpack(reply)
return cmsgpack.pack(leases.views(received.lease, received.ids))
