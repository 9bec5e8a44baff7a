#!/bin/sh
# Starts Caddy in its container, for the host in BASE_URL.
set -eu

# Caddy would take a path, even a lone slash, for the only one to pass on, and
# answer a publish with an empty 200.
SITE=$(printf %s "$BASE_URL" | tr '[:upper:]' '[:lower:]' | sed 's|/*$||')
if ! printf %s "$SITE" | grep -Eqx 'https://[a-z0-9.-]+'; then
	echo "BASE_URL must be https:// and a host name, with no port or path, such as https://duepost.example.com" >&2
	exit 1
fi

export SITE
exec caddy run --config /etc/caddy/Caddyfile
