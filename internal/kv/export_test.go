package kv

import (
	"maps"
	"slices"
)

// KnownScript is a script as a caller sees it.
type KnownScript struct {
	Hash, Text string
	Keys, Args int
}

// KnownScripts lists them all. The libraries' texts are not ours to keep, so each
// is given a text of its own for EVAL.
var KnownScripts = func() (scripts []KnownScript) {
	for _, hash := range slices.Sorted(maps.Keys(knownScripts)) {
		known, text := knownScripts[hash], "-- "+hash
		knownScripts[hashOf(text)] = known
		scripts = append(scripts, KnownScript{hash, text, known.keys, len(known.args)})
	}
	return scripts
}()
