package embedded

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// inUseName is the file that names the newest incremental file known to hold a
// write. It is beside the store's directory, so that it outlasts its removal.
const inUseName = "store-in-use"

// loadFailure is in what a server says of a command that it cannot load.
const loadFailure = "reading the append only file"

// damage is a fault in the store's files that starting would turn into a loss.
type damage struct {
	path    string
	problem string
}

func damageAt(path string, offset int) *damage {
	return &damage{path, fmt.Sprintf("is damaged at byte %d", offset)}
}

func (d *damage) Error() string { return d.path + " " + d.problem }

// withAdvice adds the way out to an error about damaged files.
func (d *dataDir) withAdvice(err error) error {
	return fmt.Errorf("%w\nThe data is left as it is. Put back what is missing or damaged, "+
		"or copy what can be read to a new directory, with the same DATA_DIR (%s):\n  duepost salvage NEW_DIR\n"+
		"To start empty instead, choose another DATA_DIR", err, d.root())
}

// explain adds what is wrong with the files, if anything, to a server's failure to start.
func (d *dataDir) explain(exit error) error {
	if err := d.checkBase(); errors.As(err, new(*damage)) {
		return d.withAdvice(fmt.Errorf("%w: %w", err, exit))
	}
	if strings.Contains(exit.Error(), loadFailure) {
		return d.withAdvice(exit)
	}
	return exit
}

func (d *dataDir) root() string { return filepath.Dir(d.path) }

// hasHeldData is false for a new directory, and for one whose first start was cut short.
func hasHeldData(root string) (bool, error) {
	for _, name := range []string{inUseName, filepath.Join(storeDirName, writerName)} {
		if _, err := os.Stat(filepath.Join(root, name)); !errors.Is(err, fs.ErrNotExist) {
			return err == nil, err
		}
	}
	found, err := findDataFiles(filepath.Join(root, storeDirName, aofDirName))
	return slices.ContainsFunc(found, func(file dataFile) bool { return !file.base || file.seq > 1 }), err
}

// fileInUse returns the name that recordFileInUse last wrote, or "".
func fileInUse(root string) (string, error) {
	name, err := os.ReadFile(filepath.Join(root, inUseName))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return strings.TrimSpace(string(name)), err
}

// recordFileInUse lets a later start tell an incremental file that was emptied
// from one that is empty because a rewrite has just begun it.
func (d *dataDir) recordFileInUse() error {
	m, err := readManifest(d.file(aofDirName))
	if err != nil {
		return err
	}
	path := m.newest().path
	if recorded, err := fileInUse(d.root()); err != nil || recorded == filepath.Base(path) {
		return err
	}
	return withContent(path, syscall.PROT_READ, func(content []byte) error {
		if _, cutShort := aof(content).write(0, plausible); cutShort == nil {
			if err := syncFile(path); err != nil {
				return err
			}
			return writeDurably(filepath.Join(d.root(), inUseName), []byte(filepath.Base(path)+"\n"))
		}
		return nil
	})
}

// checkFiles refuses files from which the server would load less than was
// stored, and cuts off a torn last write. The server judges the base file's
// content, which has a checksum.
func (d *dataDir) checkFiles(log *slog.Logger) error {
	if held, err := hasHeldData(d.root()); err != nil || !held {
		return err
	}
	m, err := readManifest(d.file(aofDirName))
	if err != nil {
		return err
	}
	inUse, err := fileInUse(d.root())
	if err != nil {
		return err
	}
	for _, file := range append([]dataFile{m.base}, m.incremental...) {
		if err := file.checkPresent(inUse); err != nil {
			return err
		}
	}
	for _, file := range m.incremental {
		err := withContent(file.path, syscall.PROT_READ, func(content []byte) error {
			switch whole, damagedAt := aof(content).check(); {
			case damagedAt >= 0:
				return damageAt(file.path, damagedAt)
			case whole == len(content):
				return nil
			case file != m.newest(), whole == 0 && filepath.Base(file.path) == inUse:
				return damageAt(file.path, whole) // that write is known to have been finished
			default:
				return cutTornWrite(file.path, whole, content[whole:], log)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (f dataFile) checkPresent(inUse string) error {
	switch info, err := os.Stat(f.path); {
	case errors.Is(err, fs.ErrNotExist):
		return &damage{f.path, "is missing"}
	case err == nil && info.Size() == 0 && (f.base || filepath.Base(f.path) == inUse):
		return &damage{f.path, "is empty, though it has held data"}
	default:
		return err
	}
}

// cutTornWrite is not left to the server: Redis 7.0 cuts off only the last
// command, so that the MULTI stays open and the next load applies half a script.
func cutTornWrite(path string, offset int, torn []byte, log *slog.Logger) error {
	kept := path + ".torn-" + time.Now().UTC().Format("20060102T150405.000")
	if err := writeDurably(kept, torn); err != nil {
		return fmt.Errorf("keep a write that a crash cut short: %w", err)
	}
	log.Warn("dropping a write that a crash cut short", "file", path, "offset", offset, "bytes", len(torn), "kept_in", kept)
	if err := os.Truncate(path, int64(offset)); err != nil {
		return err
	}
	return syncFile(path)
}
