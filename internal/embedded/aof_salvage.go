package embedded

import (
	"bytes"
	"slices"
)

// headerBytes covers a length's line, or a command's count and name.
const headerBytes = 24

// span is the bytes of a file from start up to end.
type span struct{ start, end int }

// salvaged is what can be read of one incremental file.
type salvaged struct {
	writes  int
	kept    []span
	skipped []span
	// repaired are the offsets of bytes in which a flipped bit was put right.
	repaired []int
	// torn is the length of a torn last write.
	torn int
}

// salvage finds the whole writes whose commands are all known. It repairs a in place.
func (a aof) salvage(known func(command) bool) (s salvaged) {
	valid := func(c command) bool { return plausible(c) && known(c) }
	// Past damage we may be inside a user's body, whose FLUSHALL must not run.
	ours := func(c command) bool {
		return valid(c) && (c.onOurKey() || c.is("multi") || c.is("exec") || c.is("select"))
	}

	a = a.trimZeros()
	for offset, accept := 0, valid; offset < len(a); {
		last, err := a.write(offset, accept)
		if err == nil {
			s.writes++
			s.kept = extend(s.kept, span{offset, last.end})
			offset = last.end
			continue
		}
		if a.isTorn(last, err) {
			s.torn = len(a) - offset
			break
		}
		accept = ours
		if at, ok := a.repair(offset, last, accept); ok {
			s.repaired = append(s.repaired, at)
			continue
		}
		next := a.nextWrite(max(last.end, offset+1))
		s.skipped = extend(s.skipped, span{offset, next})
		offset = next
	}
	return s
}

func extend(spans []span, next span) []span {
	if last := len(spans) - 1; last >= 0 && spans[last].end == next.start {
		spans[last].end = next.end
		return spans
	}
	return append(spans, next)
}

// repair flips one bit near the fault, if exactly one makes the write at offset
// whole. Skipping a write instead would lose every message that shared it.
func (a aof) repair(offset int, fault command, valid func(command) bool) (at int, ok bool) {
	var suspects []int
	for _, start := range a.suspectLines(offset, fault) {
		for i := start; i < min(start+headerBytes, len(a)); i++ {
			suspects = append(suspects, i)
		}
	}
	slices.Sort(suspects)

	var repairs int
	var flipped byte
	for _, i := range slices.Compact(suspects) {
		for bit := byte(1); bit != 0; bit <<= 1 {
			a[i] ^= bit
			if last, err := a.write(offset, valid); err == nil && (last.end == len(a) || a[last.end] == '*') {
				repairs, at, flipped = repairs+1, i, bit
			}
			a[i] ^= bit
		}
	}
	if repairs != 1 {
		return 0, false
	}
	a[at] ^= flipped
	return at, true
}

// suspectLines returns where the damage may be that showed at fault. A count that
// became smaller shows only in the next command, and a length that became larger
// may happen to end at a later line's end.
func (a aof) suspectLines(offset int, fault command) []int {
	previous, overlong := offset, offset
	for at := offset; at < fault.end; {
		length, next, err := a.length(at, a[at])
		if err != nil {
			break
		}
		switch {
		case a[at] == '$':
			if bytes.Contains(a[next:next+length], []byte("\r\n$")) {
				overlong = at
			}
			next += length + len(lineEnd)
		case at < fault.start:
			previous = at
		}
		at = next
	}
	return []int{previous, overlong, fault.start, fault.end}
}

// nextWrite returns where the first write after damage at offset starts. It
// passes over the rest of a damaged transaction, which must not be half applied.
func (a aof) nextWrite(offset int) int {
	unbroken := span{len(a), len(a)}
	for c := range a.commandsFrom(offset) {
		if c.start != unbroken.end {
			unbroken.start = c.start
		}
		unbroken.end = c.end
		if c.is("exec") {
			return c.end
		}
		if c.is("multi") {
			break
		}
	}
	return unbroken.start
}
