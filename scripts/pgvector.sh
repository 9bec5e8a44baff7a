#!/bin/sh
# Prints the directory of a PostgreSQL that has pgvector: the one at hand if it
# does, and otherwise conda-forge's, which micromamba installs under bin/.
set -eu

has_pgvector() {
	share=$("$1/pg_config" --sharedir 2>/dev/null) && [ -x "$1/initdb" ] && [ -f "$share/extension/vector.control" ]
}

for initdb in "$(command -v initdb || true)" /usr/lib/postgresql/*/bin/initdb; do
	if has_pgvector "${initdb%/*}"; then
		echo "${initdb%/*}"
		exit
	fi
done

prefix=$(cd "$(dirname "$0")/.." && pwd)/bin/pgvector
# Root runs PostgreSQL as nobody, who may be unable to enter the checkout or its bin/.
if [ "$(id -u)" -eq 0 ]; then
	prefix=/var/cache/duepost-pgvector
fi

if ! has_pgvector "$prefix/bin"; then
	if ! command -v micromamba >/dev/null; then
		echo "This needs PostgreSQL with pgvector. Put its initdb on PATH, or install micromamba, which fetches it." >&2
		exit 1
	fi
	echo "Installing PostgreSQL and pgvector into $prefix with micromamba." >&2
	micromamba create -y -q -p "$prefix" --override-channels -c conda-forge postgresql pgvector >&2
fi
echo "$prefix/bin"
