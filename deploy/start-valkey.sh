#!/bin/sh
# Starts Valkey in its container, with the given options. The password is in
# REDISCLI_AUTH, where valkey-cli finds it too, and the limit in MAX_MEMORY.
set -eu

fail() {
	echo "$*" >&2
	exit 1
}

# The password also stands in a URL, unescaped.
printf %s "$REDISCLI_AUTH" | grep -Eqx '[A-Za-z0-9._-]{16,128}' ||
	fail "STORE_PASSWORD and CACHE_PASSWORD must be 16 to 128 letters, digits, dots, hyphens or underscores"

# Valkey spells MB as m, and MiB as mb.
max_memory=$(printf %s "$MAX_MEMORY" | tr -d ' ' | tr '[:upper:]' '[:lower:]' | sed -E 's/b$//; s/i$/b/')
printf %s "$max_memory" | grep -Eqx '[1-9][0-9]*([kmg]b?)?' ||
	fail "STORE_MAX_MEMORY and CACHE_MAX_MEMORY must be a whole number of MiB or GiB, such as 1536MiB"

# On standard input, to keep the password off the command line. Of the commands
# that are taken away, duepost needs INFO, SLOWLOG LEN for its metrics, and
# BGREWRITEAOF to get erased content out of the append-only file.
exec valkey-server - "$@" <<CONFIG
user default on >$REDISCLI_AUTH ~* &* +@all -@admin -@dangerous -function -script|flush +info +slowlog|len +bgrewriteaof
maxmemory $max_memory
save ""
lazyfree-lazy-expire yes
lazyfree-lazy-server-del yes
lazyfree-lazy-eviction yes
CONFIG
