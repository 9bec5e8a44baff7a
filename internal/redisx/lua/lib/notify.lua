-- Notices to every node. They only shorten a wait: nodes also poll, so a notice
-- that is lost, or that an ACL forbids, costs time and nothing else.

local call = require("call")

local sent = {}

return function(notice)
  if not sent[notice] then
    sent[notice] = true
    redis.pcall("PUBLISH", call.key("notices"), notice)
  end
end
