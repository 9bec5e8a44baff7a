#!/bin/sh
# Installs whichever of the named programs are missing, with the system's
# package manager. It says so first, and leaves no service running or enabled.
#
# Usage: scripts/need.sh server|postgres|node|npm|curl|luacheck|chromium ...
# "server" is valkey-server or redis-server. CHROMIUM may name another Chromium.
# A Node that is too old is joined by a newer one in bin/node, which make puts on PATH.
set -eu

node_prefix=$(cd "${0%/*}/.." && pwd)/bin/node
PATH=$node_prefix/bin:$PATH

fail() {
	echo "$*" >&2
	exit 1
}

on_path() {
	command -v "$1" >/dev/null 2>&1
}

installed() {
	case $1 in
	server) on_path valkey-server || on_path redis-server ;;
	postgres) on_path initdb || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 ;;
	node | npm | curl | luacheck) on_path "$1" ;;
	chromium) [ -n "${CHROMIUM:-}" ] || on_path chromium || on_path chromium-browser ;;
	*) fail "Unknown program '$1': expected server, postgres, node, npm, curl, luacheck or chromium." ;;
	esac
}

as_root() {
	if [ "$(id -u)" -eq 0 ]; then
		"$@"
	elif on_path sudo; then
		sudo "$@"
	else
		fail "That needs root, and there is no sudo. As root, run: $*"
	fi
}

package_manager() {
	for candidate in apt-get brew dnf apk pacman; do
		if on_path "$candidate"; then
			echo "$candidate"
			return
		fi
	done
}

# package_name MANAGER PROGRAM
package_name() {
	case $1:$2 in
	apt-get:server) echo redis-tools ;; # see link_debian_server
	*:server) echo valkey ;;
	dnf:postgres) echo postgresql-server ;;
	*:postgres) echo postgresql ;;
	brew:node | brew:npm) echo node ;;
	*:node) echo nodejs ;;
	apt-get:luacheck) echo lua-check ;;
	*) echo "$2" ;;
	esac
}

# Of these, only apt starts the services it installs.
install_package() {
	case $1 in
	apt-get)
		# One unreachable source should not stop an install from the others.
		as_root apt-get update -qq || true
		as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$2"
		;;
	brew) brew install "$2" ;;
	dnf) as_root dnf install -y "$2" ;;
	apk) as_root apk add "$2" ;;
	pacman) as_root pacman -S --needed --noconfirm "$2" ;;
	esac
}

# Debian and Ubuntu ship the whole server in redis-tools, as redis-check-rdb: it
# acts by the name it is called. Their redis-server package adds a link by that
# name and a system service, so make the link and do without the service.
link_debian_server() {
	echo "Linking /usr/local/bin/redis-server to it; no service is installed."
	as_root mkdir -p /usr/local/bin
	as_root ln -sf /usr/bin/redis-check-rdb /usr/local/bin/redis-server
}

# Debian's package creates and starts a server unless this setting says not to.
install_debian_postgres() {
	setting=/etc/postgresql-common/createcluster.d/duepost.conf
	as_root mkdir -p "${setting%/*}"
	trap 'as_root rm -f "$setting"' EXIT
	echo "create_main_cluster = false" | as_root tee "$setting" >/dev/null
	install_package apt-get postgresql
}

install_program() {
	program=$1
	label=$program
	[ "$program" != server ] || label="valkey-server or redis-server"
	manager=$(package_manager)
	[ -n "$manager" ] || fail "duepost needs $label, and found no package manager it knows. Install it and try again."
	package=$(package_name "$manager" "$program")

	echo "duepost needs $label. Installing the package $package with $manager."
	case $manager:$program in
	apt-get:postgres) install_debian_postgres ;;
	*) install_package "$manager" "$package" ;;
	esac
	[ "$package" != redis-tools ] || link_debian_server
	installed "$program" || fail "$package is installed, but $label is not on PATH."
}

# The least version is that of "engines" in package.json.
node_is_recent() {
	node -e 'const [major, minor] = process.versions.node.split(".").map(Number);
		process.exit(major > 20 || (major === 20 && minor >= 19) ? 0 : 1)'
}

# Debian 12 packages Node 18, which the SDKs and Playwright do not run on.
install_recent_node() {
	problem="duepost's tests need Node 20.19 or later, and this is $(node --version)."
	on_path micromamba || fail "$problem Put a newer one on PATH, or install micromamba, which fetches it."
	echo "$problem Installing a newer one into $node_prefix with micromamba."
	micromamba create -y -q -p "$node_prefix" --override-channels -c conda-forge 'nodejs>=20.19,<21'
}

for wanted in "$@"; do
	installed "$wanted" || install_program "$wanted"
	[ "$wanted" != node ] || node_is_recent || install_recent_node
done
