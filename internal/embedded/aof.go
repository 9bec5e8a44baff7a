package embedded

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

const aofDirName = "appendonlydir"

var (
	incrementalFile = regexp.MustCompile(`(?m)^file (\S+) seq \d+ type i`)
	errNotACommand  = errors.New("not a command")
)

// dropTornTransaction cuts off a script's writes that a crash left unfinished.
// Redis 7.0 cuts off only the last, torn command: the MULTI stays open, and the
// next load applies half a script.
func (d *dataDir) dropTornTransaction(log *slog.Logger) error {
	manifest, err := os.ReadFile(filepath.Join(d.path, aofDirName, "appendonly.aof.manifest"))
	files := incrementalFile.FindAllSubmatch(manifest, -1)
	if errors.Is(err, fs.ErrNotExist) || len(files) == 0 {
		return nil // nothing is stored yet, or the server will say what is wrong
	}
	file, err := os.OpenFile(filepath.Join(d.path, aofDirName, string(files[len(files)-1][1])), os.O_RDWR, 0)
	if err != nil {
		return fmt.Errorf("check the append-only file: %w", err)
	}
	defer file.Close()

	start, torn := findTornTransaction(file)
	if !torn {
		return nil
	}
	log.Warn("dropping a write that a crash cut short", "file", file.Name(), "offset", start)
	return errors.Join(file.Truncate(start), file.Sync())
}

// findTornTransaction returns where the transaction starts that aof ends inside,
// if there is one. Any other damage is left for the server to judge.
func findTornTransaction(aof io.Reader) (start int64, torn bool) {
	commands := commandReader{in: bufio.NewReaderSize(aof, 64<<10)}
	for open := false; ; {
		at := commands.offset
		switch name, err := commands.next(); {
		case err != nil:
			return start, open && errors.Is(err, io.EOF)
		case strings.EqualFold(name, "multi\r\n"):
			start, open = at, true
		case strings.EqualFold(name, "exec\r\n"):
			open = false
		}
	}
}

// commandReader walks over commands without holding their arguments.
type commandReader struct {
	in     *bufio.Reader
	offset int64
}

// next returns the name, with its line end, of a command that has no arguments,
// and "" for any other.
func (r *commandReader) next() (name string, err error) {
	words, err := r.length('*')
	for i := 0; i < words && err == nil; i++ {
		var size int
		if size, err = r.length('$'); err != nil {
			break
		}
		size += len("\r\n")
		if words == 1 {
			word, _ := r.in.Peek(size) // Discard meets the same end
			name = string(word)
		}
		size, err = r.in.Discard(size)
		r.offset += int64(size)
	}
	return name, err
}

// length reads a line such as "*3" or "$5".
func (r *commandReader) length(mark byte) (int, error) {
	line, err := r.in.ReadSlice('\n')
	r.offset += int64(len(line))
	if err != nil {
		return 0, err
	}
	length, err := strconv.ParseUint(strings.TrimSpace(string(line[1:])), 10, 31)
	if line[0] != mark || err != nil {
		return 0, errNotACommand
	}
	return int(length), nil
}
