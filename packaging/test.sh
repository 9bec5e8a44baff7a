#!/bin/sh
# Runs this directory's tests, which really install and remove packages. They
# get namespaces of their own, where changes to the system go to a layer in
# memory and end with them. It needs Debian and root.
set -eu
script=$(realpath "$0")
cd "$(dirname "$script")"

if [ "$(id -u)" -ne 0 ]; then
	echo "The package tests need root, for a mount namespace." >&2
	exit 1
fi
# Only the first process of the new namespace goes on.
[ $$ -eq 1 ] && [ "${1-}" = inside ] ||
	exec unshare --mount --pid --mount-proc --kill-child "$script" inside

# A new /run hides the machine's systemd from the packages' scripts, and with it
# whatever resolv.conf links to.
resolver=$(cat /etc/resolv.conf)
mount -t tmpfs -o mode=755 tmpfs /run
for dir in /etc /usr /var; do
	layer=/run/layers$dir
	mkdir -p "$layer/upper" "$layer/work"
	mount -t overlay -o "lowerdir=$dir,upperdir=$layer/upper,workdir=$layer/work" overlay "$dir"
done
rm /etc/resolv.conf
echo "$resolver" >/etc/resolv.conf

export DEBIAN_FRONTEND=noninteractive
# One unreachable source should not stop an install from the others.
apt-get update -qq || true
apt-get install -y -qq --no-install-recommends --no-upgrade git systemd >/dev/null

DUEPOST_TEST_DISPOSABLE=yes go test -tags packaging -count 1 -timeout 20m -v .
