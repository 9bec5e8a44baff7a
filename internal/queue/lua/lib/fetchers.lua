-- Messages that a client fetches, where others are sent by a worker. Such a message
-- waits in a lane of its subject's, and its lease is a timer. The subject's
-- "fetcher" plugin has
--
--   kind               the field of a route that names its lane, and that lane's kind
--   lanes              as named_lanes.lua makes them
--   note_due(m, since), note_held(m, since)
--                      told when a message falls due or is fetched, and false at the end
--   has_retries(m)     as no worker judges its attempts
--   is_in_use()        whether the app may have any such message
--   lane_of(id), is_held(id)
--                      for a message whose record or state is lost

local fetchers = { all = require("plugins.fetcher") }

-- Returns the plugin for a route, or false if a worker sends its message.
function fetchers.of(route)
  for i = 1, #fetchers.all do
    if type(route[fetchers.all[i].kind]) == "string" then
      return fetchers.all[i]
    end
  end
  return false
end

function fetchers.lane(message)
  return message.fetcher.lanes.get(message.route[message.fetcher.kind])
end

-- Returns whether any plugin's function of a name answers yes.
function fetchers.any(question, ...)
  for _, fetcher in ipairs(fetchers.all) do
    if fetcher[question](...) then
      return true
    end
  end
  return false
end

return fetchers
