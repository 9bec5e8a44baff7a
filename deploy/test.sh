#!/usr/bin/env bash
# Tests the Dockerfile and compose.yaml, then the alert rules. It needs root on
# Debian, with Go and micromamba. It pulls no image and leaves the machine's own
# Docker alone: it runs an engine in namespaces of its own, with no way out.
set -euo pipefail
cd "$(dirname "$0")/.."

tools=$PWD/bin/deploy-tools
export PATH=$tools/debian/usr/bin:$tools/debian/usr/sbin:$PATH:/usr/sbin

# The namespace's own address, where containers reach the test.
export DUEPOST_TEST_HOST=192.0.2.1

fail() {
	echo "$*" >&2
	exit 1
}

install_tools() {
	[ ! -e "$tools/complete" ] || return 0
	command -v micromamba >/dev/null || fail "The test gets Compose, Caddy and Valkey with micromamba, which is not on PATH."
	rm -rf "$tools"
	mkdir -p "$tools/debian"

	echo "Installing iptables, iproute2 and Docker's libraries with apt-get."
	apt-get update -qq || true # one unreachable source should not stop an install from the others
	DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends --no-upgrade \
		ca-certificates iproute2 iptables libdevmapper1.02.1 libseccomp2

	echo "Unpacking Docker, Compose, Caddy and Valkey into $tools; no service is installed."
	(cd "$tools" && apt-get download -qq -o APT::Sandbox::User=root docker.io containerd runc busybox-static)
	for package in "$tools"/*.deb; do
		dpkg --extract "$package" "$tools/debian"
		rm "$package"
	done
	micromamba create -q -y -p "$tools/conda" --override-channels -c conda-forge docker-compose caddy valkey-server
	touch "$tools/complete"
}

# start_engine SCRATCH
start_engine() {
	mount -t tmpfs tmpfs /run # which hides the sockets of the machine's own engine
	ip link set lo up
	ip address add "$DUEPOST_TEST_HOST/32" dev lo

	export DOCKER_HOST=unix:///run/docker.sock DOCKER_CONFIG=$1/client
	mkdir -p "$DOCKER_CONFIG/cli-plugins"
	ln -s "$tools/conda/bin/docker-compose" "$DOCKER_CONFIG/cli-plugins/"

	echo "{\"deprecated-key-path\": \"$1/key.json\"}" >"$1/daemon.json"
	dockerd --config-file "$1/daemon.json" --data-root "$1/engine" --dns "$DUEPOST_TEST_HOST" >"$1/engine.log" 2>&1 &
	engine=$!
	trap 'kill "$engine" && wait "$engine"' EXIT
	until docker info >/dev/null 2>&1; do
		kill -0 "$engine" 2>/dev/null || fail "The Docker engine did not start: $(cat "$1/engine.log")"
		sleep 0.2
	done
}

# build_image builds the real Dockerfile, with this machine's module cache for a proxy.
build_image() {
	"$tools/debian/bin/busybox" httpd -f -p "$DUEPOST_TEST_HOST:3000" -h "$(go env GOMODCACHE)/cache/download" &
	local proxy=$!
	echo "Building the Dockerfile."
	docker build --build-arg GO_IMAGE=stand-in/go --tag duepost .
	kill "$proxy"
}

if [ "${1-}" = --isolated ]; then
	start_engine "$2"
	deploy/stand-ins.sh "$tools" "$2/images" "http://$DUEPOST_TEST_HOST:3000"
	build_image
	VALKEY_IMAGE=stand-in/valkey CADDY_IMAGE=stand-in/caddy go test -tags deploy -run '^TestCompose' -count 1 -v ./deploy
	exit
fi

[ "$(id -u)" -eq 0 ] || fail "The test runs a Docker engine, which needs root."
install_tools
go mod download # while there is a network

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# Whatever is still running in the namespaces ends with their first process.
unshare --net --mount --pid --mount-proc --kill-child deploy/test.sh --isolated "$scratch"

deploy/test-alerts.sh
