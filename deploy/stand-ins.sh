#!/usr/bin/env bash
# Makes stand-ins for the official Go, Valkey and Caddy images, for test.sh: the
# same programs over BusyBox, with the users and directories that we rely on.
#
# Usage: deploy/stand-ins.sh TOOLS SCRATCH GOPROXY
set -euo pipefail
umask 022

tools=$1 scratch=$2 goproxy=$3

# begin NAME starts an image's files in $root.
begin() {
	name=$1 root=$scratch/$1
	install -D "$tools/debian/bin/busybox" "$root/bin/busybox"
	chroot "$root" /bin/busybox --install -s /bin
	install -d "$root/etc" "$root/data"
	install -d -m 1777 "$root/tmp"
}

# add_program NAME copies a program from conda-forge, and the libraries it needs.
add_program() {
	install "$tools/conda/bin/$1" "$root/bin/"
	# For Caddy ldd leaves out the loader, which is the one that /bin/sh has.
	ldd "$tools/conda/bin/$1" /bin/sh | awk '$2 == "=>" { print $3, "/lib/" $1 } $2 ~ /^\(/ && $1 ~ /^\// { print $1, $1 }' |
		while read -r source target; do install -D "$source" "$root$target"; done
}

# add_compiled_packages copies what the Dockerfile would spend minutes compiling
# from this machine's build cache: each package, and the entry that points to it.
add_compiled_packages() (
	CGO_ENABLED=0 go list -trimpath -deps -export -f '{{.Export}}' ./cmd/duepost | grep -o '../[0-9a-f]*-d$' >"$scratch/packages"
	cd "$(go env GOCACHE)"
	cut -c 4-67 "$scratch/packages" | grep -rlFf - --include '*-a' >"$scratch/entries"
	mkdir "$root/gocache"
	cat "$scratch/packages" "$scratch/entries" | sort -u | xargs cp --parents -t "$root/gocache"
)

# finish INSTRUCTION... makes the image stand-in/NAME.
finish() {
	tar -C "$root" -c . | docker import "${@/#/--change=}" - "stand-in/$name" >/dev/null
}

begin go
cp -RL "$(go env GOROOT)" "$root/goroot"
install -D /etc/ssl/certs/ca-certificates.crt "$root/etc/ssl/certs/ca-certificates.crt"
add_compiled_packages
finish "ENV PATH=/goroot/bin:/bin GOCACHE=/gocache GOPROXY=$goproxy"

begin valkey
add_program valkey-server
add_program valkey-cli
echo "valkey:x:999:1000::/data:/bin/false" >"$root/etc/passwd"
chown 999:1000 "$root/data"
finish "WORKDIR /data"

begin caddy
add_program caddy
finish "ENV XDG_CONFIG_HOME=/config XDG_DATA_HOME=/data"
