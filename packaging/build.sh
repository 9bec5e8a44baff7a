#!/bin/sh
# Builds an archive for each platform, a .deb for each Linux one, and their
# checksums, into $DIST (dist/). It needs GNU tar and dpkg-deb. It compiles with
# the newest patch of the Go release in go.mod, unless $GOTOOLCHAIN names another.
#
# Usage: packaging/build.sh VERSION [OS/ARCH ...]
set -eu
umask 022
cd "$(dirname "$0")/.."

fail() {
	echo "$*" >&2
	exit 1
}

version=${1-}
case $version in
"" | *[!A-Za-z0-9.+-]*) fail "Usage: $0 VERSION [OS/ARCH ...], where VERSION is like v1.2.0" ;;
esac
shift
[ $# -gt 0 ] || set -- linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
command -v dpkg-deb >/dev/null || fail "Building the packages needs dpkg-deb, which Debian and Ubuntu have."

# A program carries the standard library that compiled it, security faults included.
if [ -z "${GOTOOLCHAIN-}" ]; then
	GOTOOLCHAIN=$(go list -m -f 'go{{.Version}}' go@patch) ||
		fail "Could not look up the newest Go. To build with the installed one, set GOTOOLCHAIN=local."
	export GOTOOLCHAIN
fi
compiler=$(go env GOVERSION)

dist=${DIST:-dist}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
out=$scratch/out
mkdir -p "$out" "$dist"

# Turns what `git describe` prints into versions that dpkg sorts in order:
# 0~1a2b3c4 (no tag yet), 1.2.0~rc1, 1.2.0, 1.2.0+3.g1a2b3c4.
debian_version() {
	echo "$version" | sed -E '
		/^v?[0-9]+\./!s/^/0~/
		s/^v//
		s/-([0-9]+)-g/+\1.g/
		s/-dirty$/+dirty/
		s/-/~/g'
}

# pack_archive PROGRAM OS ARCH
pack_archive() {
	name=duepost_${version#v}_$2_$3
	install -D "$1" "$scratch/$name/duepost"
	install -m 644 LICENSE README.md CHANGELOG.md "$scratch/$name"
	tar --create --gzip --owner 0 --group 0 --file "$out/$name.tar.gz" --directory "$scratch" "$name"
}

# pack_deb PROGRAM ARCH
pack_deb() {
	root=$scratch/deb_$2
	install -D "$1" "$root/usr/bin/duepost"
	install -D -m 644 packaging/deb/duepost.service "$root/usr/lib/systemd/system/duepost.service"
	install -D -m 644 LICENSE "$root/usr/share/doc/duepost/copyright"

	# redis-tools holds the whole server, which acts by the name it is called, and
	# unlike the package redis-server it has no service. duepost looks for this link.
	mkdir "$root/usr/lib/duepost"
	ln -s ../../bin/redis-check-rdb "$root/usr/lib/duepost/redis-server"

	size=$(du -sk "$root" | cut -f 1)
	install -D -t "$root/DEBIAN" packaging/deb/postinst packaging/deb/prerm packaging/deb/postrm
	sed "s/@VERSION@/$(debian_version)/; s/@ARCH@/$2/; s/@SIZE@/$size/" packaging/deb/control >"$root/DEBIAN/control"
	dpkg-deb --root-owner-group -Zgzip --build "$root" "$out" >/dev/null
}

for platform in "$@"; do
	os=${platform%/*} arch=${platform#*/}
	program=$scratch/duepost
	echo "Building duepost $version for $platform with $compiler"
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -ldflags "-s -w -X main.version=$version" -o "$program" ./cmd/duepost
	pack_archive "$program" "$os" "$arch"
	[ "$os" != linux ] || pack_deb "$program" "$arch"
done

(cd "$out" && sha256sum duepost_* >SHA256SUMS)
# An earlier build goes only now that this one is whole.
rm -f "$dist"/duepost_*.tar.gz "$dist"/duepost_*.deb
mv "$out"/* "$dist"
ls "$dist"
