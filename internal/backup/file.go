package backup

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// WriteFile gives path what write wrote, readable by its owner alone. If write
// fails, path stays as it was.
func WriteFile(path string, write func(io.Writer) error) error {
	// The rename would replace a link or a device, rather than write through it.
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file: name one, or - for standard output", path)
	}

	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	if err = write(file); err == nil {
		err = file.CloseAtomicallyReplace()
	}
	return errors.Join(err, file.Cleanup())
}

// Spool copies a stream, which can be read only once, to a private temporary
// file. The file has no name, so it goes with the process however that ends.
func Spool(stream io.Reader) (*os.File, error) {
	file, err := os.CreateTemp("", "duepost-import-")
	if err != nil {
		return nil, fmt.Errorf("TMPDIR: %w", err)
	}
	if err = os.Remove(file.Name()); err == nil {
		_, err = io.Copy(file, stream)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("copying the export to TMPDIR: %w", err), file.Close())
	}
	return file, nil
}
