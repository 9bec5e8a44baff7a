package embedded

import (
	"bytes"
	"errors"
	"iter"
	"strconv"
)

// keyPrefix starts the name of every key that duepost stores.
const keyPrefix = "duepost"

var (
	errCutShort  = errors.New("the file ends inside a write")
	errMalformed = errors.New("not a command")

	lineEnd = []byte("\r\n")
)

// aof is the content of an incremental append-only file: a series of writes, each
// one command or a transaction from MULTI to EXEC. It has no checksums.
type aof []byte

// command is a command's outline.
type command struct {
	start int
	// end is just past a whole command, and otherwise the start of the part at fault.
	end   int
	words int
	// head is the name and the first two arguments.
	head [3][]byte
}

func (c command) is(name string) bool { return bytes.EqualFold(c.head[0], []byte(name)) }

// onOurKey looks at two arguments, since a subcommand may come before the key.
func (c command) onOurKey() bool {
	return bytes.HasPrefix(c.head[1], []byte(keyPrefix)) || bytes.HasPrefix(c.head[2], []byte(keyPrefix))
}

// plausible catches the damage that the server would load without a word, or
// that would leave a finished transaction looking open.
func plausible(c command) bool {
	if c.is("select") {
		return string(c.head[1]) == "0"
	}
	return c.words > 1 || c.is("multi") || c.is("exec") || c.is("flushall") || c.is("flushdb")
}

// trimZeros leaves out the blocks that a power cut left allocated but unwritten.
func (a aof) trimZeros() aof { return bytes.TrimRight(a, "\x00") }

// check returns the length of the whole writes that the file starts with. If the
// rest is anything but a torn last write, damagedAt says where; otherwise it is -1.
func (a aof) check() (whole, damagedAt int) {
	a = a.trimZeros()
	for whole < len(a) {
		last, err := a.write(whole, plausible)
		switch {
		case a.isTorn(last, err):
			return whole, -1
		case err != nil:
			return whole, last.end
		}
		whole = last.end
	}
	return whole, -1
}

// isTorn judges what write returned.
func (a aof) isTorn(fault command, err error) bool {
	return errors.Is(err, errCutShort) && !a.goesOnAfter(fault.end)
}

// goesOnAfter tells a damaged length, which points past later commands, from a
// value that was cut short. A user's body can hold commands too, so they count
// only if they are on our keys or end exactly where the file does.
func (a aof) goesOnAfter(offset int) bool {
	for c := range a.commandsFrom(offset) {
		if c.onOurKey() || c.end == len(a) {
			return true
		}
	}
	// The damage may be in the last EXEC itself.
	const exec = "\nexec\r\n"
	return len(a) >= len(exec) && bytes.EqualFold(a[len(a)-len(exec):], []byte(exec))
}

// commandsFrom yields every whole command from offset on, passing over anything else.
func (a aof) commandsFrom(offset int) iter.Seq[command] {
	return func(yield func(command) bool) {
		for {
			gap := bytes.IndexByte(a[offset:], '*')
			if gap < 0 {
				return
			}
			c, err := a.command(offset + gap)
			if err == nil && !yield(c) {
				return
			}
			offset = max(c.end, c.start+1)
		}
	}
}

// write reads one write, and returns its last command or the one at fault.
func (a aof) write(offset int, valid func(command) bool) (command, error) {
	for open := false; ; {
		c, err := a.command(offset)
		if err != nil {
			return c, err
		}
		if !valid(c) || open && c.is("multi") || !open && c.is("exec") {
			c.end = c.start
			return c, errMalformed
		}
		if open = c.is("multi") || open && !c.is("exec"); !open {
			return c, nil
		}
		offset = c.end
	}
}

func (a aof) command(offset int) (command, error) {
	c := command{start: offset, end: offset}
	words, offset, err := a.length(offset, '*')
	if err != nil {
		return c, err
	}
	if words == 0 {
		return c, errMalformed
	}
	for c.end = offset; c.words < words; c.words++ {
		size, start, err := a.length(c.end, '$')
		if err != nil {
			return c, err
		}
		if size > len(a)-start {
			return c, errCutShort
		}
		if err := a.expectLineEnd(start + size); err != nil {
			return c, err
		}
		if c.words < len(c.head) {
			c.head[c.words] = a[start : start+size]
		}
		c.end = start + size + len(lineEnd)
	}
	return c, nil
}

// length reads a line such as "*3" or "$5".
func (a aof) length(offset int, mark byte) (length, next int, err error) {
	if offset == len(a) {
		return 0, 0, errCutShort
	}
	if a[offset] != mark {
		return 0, 0, errMalformed
	}
	end := offset + 1
	for end < len(a) && '0' <= a[end] && a[end] <= '9' {
		end++
	}
	if err := a.expectLineEnd(end); err != nil {
		return 0, 0, err
	}
	digits := a[offset+1 : end]
	if length, err = strconv.Atoi(string(digits)); err != nil || len(digits) > 1 && digits[0] == '0' {
		return 0, 0, errMalformed
	}
	return length, end + len(lineEnd), nil
}

func (a aof) expectLineEnd(offset int) error {
	switch rest := a[offset:]; {
	case bytes.HasPrefix(rest, lineEnd):
		return nil
	case bytes.HasPrefix(lineEnd, rest):
		return errCutShort
	default:
		return errMalformed
	}
}
