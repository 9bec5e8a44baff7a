package embedded

import (
	"context"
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

	"github.com/gofrs/flock"
)

// What the store keeps under DATA_DIR, beside the server's own appendonlydir.
const (
	storeDirName   = "store"
	ownerLockName  = "duepost.lock" // held by duepost
	serverLockName = "server.lock"  // held by the server and its forks, even once duepost is gone
	writerName     = "written-by"   // the release that last ran here
	socketName     = "store.sock"
)

var errInUse = errors.New("in use by another duepost; stop that one, or choose another DATA_DIR")

// dataDir is the store's private directory, held by this process alone.
type dataDir struct {
	path       string
	socket     string // short enough to dial
	serverLock *os.File
	releases   []func() error
}

func openDataDir(ctx context.Context, root string, log *slog.Logger) (*dataDir, error) {
	if root == "" {
		return nil, errors.New("DATA_DIR is empty")
	}
	path, err := filepath.Abs(filepath.Join(root, storeDirName))
	if err != nil {
		return nil, err
	}
	d := &dataDir{path: path}
	if err := d.acquire(ctx, log); err != nil {
		return nil, errors.Join(fmt.Errorf("DATA_DIR %s: %w", filepath.Dir(path), err), d.close())
	}
	return d, nil
}

func (d *dataDir) acquire(ctx context.Context, log *slog.Logger) error {
	if err := os.MkdirAll(d.path, 0o700); err != nil {
		return err
	}
	// A directory restored from a backup may have come back open to others.
	if err := os.Chmod(d.path, 0o700); err != nil {
		return err
	}

	owner := flock.New(d.file(ownerLockName))
	locked, err := owner.TryLock()
	if err != nil {
		return err
	}
	if !locked {
		return errInUse
	}
	d.releases = append(d.releases, owner.Unlock)

	socket, release, err := dialableSocket(d.path)
	if err != nil {
		return err
	}
	d.socket = socket
	d.releases = append(d.releases, release)

	if d.serverLock, err = os.OpenFile(d.file(serverLockName), os.O_CREATE|os.O_RDWR, 0o600); err != nil {
		return err
	}
	d.releases = append(d.releases, d.serverLock.Close)
	return d.evictOrphan(ctx, log)
}

// evictOrphan takes the server lock, shutting down any server that a killed
// duepost left holding it. Servers inherit the lock, so unlike a silent socket
// it proves that no process can still write to the data.
func (d *dataDir) evictOrphan(ctx context.Context, log *slog.Logger) error {
	var lastLogged time.Time
	for {
		err := syscall.Flock(int(d.serverLock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return err
		}
		if time.Since(lastLogged) > 10*time.Second {
			lastLogged = time.Now()
			log.Warn("waiting for the store of an earlier duepost to shut down", "lock", d.serverLock.Name())
		}
		// Success has no reply, and the orphan may not be listening yet: the lock decides.
		_, _ = ask(d.socket, "SHUTDOWN NOSAVE FORCE")
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// removeUnfinishedRewrites frees the disk that servers killed mid-rewrite left in use.
func (d *dataDir) removeUnfinishedRewrites() error {
	names, err := fs.Glob(os.DirFS(d.path), "temp-rewriteaof-*.aof")
	for _, name := range names {
		err = errors.Join(err, os.Remove(d.file(name)))
	}
	return err
}

// lastWriter returns the release that last ran here, or "" in a new directory.
func (d *dataDir) lastWriter() (string, error) {
	release, err := os.ReadFile(d.file(writerName))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return strings.TrimSpace(string(release)), err
}

func (d *dataDir) recordWriter(release string) error {
	// Rewriting it at every start would give each crash a chance to blank it.
	if last, err := d.lastWriter(); err != nil || last == release {
		return err
	}
	return os.WriteFile(d.file(writerName), []byte(release+"\n"), 0o600)
}

func (d *dataDir) file(name string) string { return filepath.Join(d.path, name) }

func (d *dataDir) close() (err error) {
	for _, release := range slices.Backward(d.releases) {
		err = errors.Join(err, release())
	}
	return err
}
