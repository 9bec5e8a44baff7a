-- The store's scripts run inside Redis: Lua 5.1, with these globals.
-- internal/redisx/bundle fills in the constants.
std = "lua51"
read_globals = { "redis", "KEYS", "ARGV", "cjson", "cmsgpack", "struct", "bit", "constants" }
