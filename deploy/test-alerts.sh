#!/bin/sh
# Checks the example Prometheus config, the alert rules and the dashboard's
# queries with promtool. If there is none, it takes Debian's into bin/.
set -eu
cd "$(dirname "$0")"

bin=$(dirname "$PWD")/bin
PATH=$PATH:$bin
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Installing the package would start a Prometheus, so take the one program from it.
unpack_promtool() (
	echo "Unpacking promtool from the package prometheus into $bin; nothing is installed."
	cd "$scratch"
	# This fails without root, or for one unreachable source; the lists may do anyway.
	apt-get update -qq || true
	apt-get download -qq prometheus
	dpkg-deb --extract prometheus_*.deb .
	install -D usr/bin/promtool "$bin/promtool"
)

# promtool parses queries only as rules. A JSON string is a YAML one too.
dashboard_as_rules() {
	echo "groups: [{name: dashboard, rules: ["
	grep -oE '"expr": *"([^"\\]|\\.)*"' grafana.json |
		sed 's/[$]__rate_interval/1m/g' |
		awk '{ print "{record: query_" NR ", " $0 "}," } END { exit NR == 0 }'
	echo "]}]"
}

command -v promtool >/dev/null || unpack_promtool

promtool check config --syntax-only prometheus.yml
promtool check rules alerts.yml
promtool test rules alerts_test.yml

dashboard_as_rules >"$scratch/dashboard.yml"
promtool check rules "$scratch/dashboard.yml"
