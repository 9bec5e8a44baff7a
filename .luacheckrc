-- The store's scripts run inside Redis: Lua 5.1, with these globals.
std = "lua51"
read_globals = { "redis", "KEYS", "ARGV", "cjson", "cmsgpack", "struct", "bit" }
