#!/bin/sh
# Runs every fuzz target in turn, since go test fuzzes only one at a time.
#
# Usage: scripts/fuzz.sh DURATION
set -eu

duration=${1:?usage: scripts/fuzz.sh DURATION}
dirs=$(go list -f '{{.Dir}}' ./...)

echo "$dirs" | while IFS= read -r dir; do
	grep -hos '^func Fuzz[A-Za-z0-9_]*' "$dir"/*_test.go | while read -r _ target; do
		echo "Fuzzing $target in ${dir#"$PWD"/} for $duration"
		go test -C "$dir" -run '^$' -fuzz "^$target\$" -fuzztime "$duration"
	done
done
