package location

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const unfinishedSuffix = ".partial"

type folder string

// Folder returns the location at a path.
func Folder(path string) Location { return folder(filepath.Clean(path)) }

func (f folder) String() string { return string(f) }

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func (f folder) Prepare() error {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return err
	}
	const readWriteSearch = 7
	if err := syscall.Access(string(f), readWriteSearch); err != nil {
		return fmt.Errorf("cannot write to %s: %w", f, err)
	}
	return nil
}

func (f folder) Put(_ context.Context, name string, content io.Reader) error {
	_ = os.Remove(f.path(name + unfinishedSuffix)) // left by a kill, if the name has been used before
	file, err := os.OpenFile(f.path(name+unfinishedSuffix), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if _, err = io.Copy(file, content); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), f.path(name))
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}

	// The name must be on disk before an older backup is removed.
	dir, err := os.Open(string(f))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func (f folder) Open(_ context.Context, name string) (io.ReadCloser, error) {
	file, err := os.Open(f.path(name))
	if errors.Is(err, syscall.ENOTDIR) { // the location is a file, with nothing in it
		err = fmt.Errorf("%w: %w", fs.ErrNotExist, err)
	}
	return file, err
}

func (f folder) List(context.Context) ([]string, error) { return f.namesWith("") }

func (f folder) Remove(_ context.Context, name string) error { return os.Remove(f.path(name)) }

func (f folder) ClearUnfinished(ctx context.Context) error {
	names, err := f.namesWith(unfinishedSuffix)
	for _, name := range names {
		err = errors.Join(err, f.Remove(ctx, name))
	}
	return err
}

// namesWith lists the files whose name is a backup's followed by suffix.
func (f folder) namesWith(suffix string) (names []string, _ error) {
	entries, err := os.ReadDir(string(f))
	for _, entry := range entries {
		if name, found := strings.CutSuffix(entry.Name(), suffix); found && backupName.MatchString(name) && entry.Type().IsRegular() {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

func (f folder) isFile(context.Context) (bool, error) {
	info, err := os.Stat(string(f))
	return err == nil && !info.IsDir(), err
}

func (f folder) ofBackups() Location {
	if backupName.MatchString(filepath.Base(string(f))) {
		return Folder(filepath.Dir(string(f)))
	}
	return f
}
