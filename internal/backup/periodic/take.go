package periodic

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"filippo.io/age"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/backup"
)

// stallLimit ends a backup that hangs, since the history is not trimmed while an app is exported.
const stallLimit = 5 * time.Minute

var (
	errStalled    = fmt.Errorf("the backup made no progress for %s", stallLimit)
	errUnfinished = errors.New("the backup was not finished")
	errLostStore  = errors.New("the store is empty and the location has earlier backups: import one, or use another BACKUP_URL")
)

// take stores a backup, reads it back, and returns its size. One that is not as it was written is removed.
func (r *Runner) take(ctx context.Context, name string, isFirst bool, pulse io.Writer) (size int64, err error) {
	written := sha256.New()
	err = r.WithEveryApp(ctx, func(store *apps.Store) error {
		if isFirst {
			if err := r.refuseLostStore(ctx, store); err != nil {
				return err
			}
		}
		return r.put(ctx, name, func(out io.Writer) error { return r.write(ctx, io.MultiWriter(out, written), store, pulse) })
	})
	if err != nil {
		return 0, err
	}
	// One that could not be read goes too, or each retry would leave another to crowd out the checked ones.
	if size, err = r.check(ctx, name, written.Sum(nil), pulse); err != nil {
		return 0, errors.Join(fmt.Errorf("reading %s back: %w", name, err), r.Location.Remove(ctx, name))
	}
	return size, nil
}

// refuseLostStore keeps a new server, started before its restore, from making the newest backup an empty one.
func (r *Runner) refuseLostStore(ctx context.Context, store *apps.Store) error {
	earlier, err := r.Location.List(ctx)
	if err != nil || len(earlier) == 0 {
		return err
	}
	for _, app := range store.Apps() {
		if empty, err := backup.IsEmpty(ctx, app); err != nil || !empty {
			return err
		}
	}
	return errLostStore
}

// put streams what write writes to the location.
func (r *Runner) put(ctx context.Context, name string, write func(io.Writer) error) error {
	content, out := io.Pipe()
	stored := make(chan error, 1)
	go func() {
		err := r.Location.Put(ctx, name, content)
		content.CloseWithError(errUnfinished)
		stored <- err
	}()
	err := write(out)
	if err == nil {
		out.Close()
		return <-stored
	}
	out.CloseWithError(errUnfinished) // not err itself, which could pass for the end of the content
	if storing := <-stored; storing != nil && errors.Is(err, errUnfinished) {
		return storing
	}
	return err
}

func (r *Runner) write(ctx context.Context, out io.Writer, store *apps.Store, pulse io.Writer) error {
	if len(r.Recipients) == 0 {
		return backup.Write(ctx, out, store, pulse)
	}
	encrypting, err := age.Encrypt(out, r.Recipients...)
	if err != nil {
		return err
	}
	if err := backup.Write(ctx, encrypting, store, pulse); err != nil {
		return err
	}
	return encrypting.Close()
}

// check compares the stored bytes with those written, and decodes them too unless they are encrypted.
func (r *Runner) check(ctx context.Context, name string, digest []byte, pulse io.Writer) (int64, error) {
	stored, err := r.Location.Open(ctx, name)
	if err != nil {
		return 0, err
	}
	defer stored.Close()
	var size counter
	read := sha256.New()
	content := io.TeeReader(stored, io.MultiWriter(read, &size, pulse))
	if len(r.Recipients) == 0 {
		err = backup.Check(content)
	} else {
		_, err = io.Copy(io.Discard, content)
	}
	if err == nil && !bytes.Equal(read.Sum(nil), digest) {
		err = errors.New("the stored bytes differ from those that were written")
	}
	return int64(size), err
}

// tidy removes all but the newest backups, and never the one just made. A store's first
// backup removes none, since those before it may be all that is left of another store.
func (r *Runner) tidy(ctx context.Context, made string, isFirst bool, clearing error) error {
	names, err := r.Location.List(ctx)
	if err == nil && !isFirst {
		others := slices.DeleteFunc(names, func(name string) bool { return name == made })
		for _, name := range others[:max(len(others)+1-r.Keep, 0)] {
			err = errors.Join(err, r.Location.Remove(ctx, name))
		}
	}
	if err = errors.Join(err, clearing); err != nil {
		return fmt.Errorf("the backup is good, but old or unfinished ones could not be removed: %w", err)
	}
	return nil
}

type counter int64

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}

// untilStalled returns a context that ends when nothing has been written to pulse for stallLimit.
func untilStalled(ctx context.Context) (_ context.Context, pulse io.Writer, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(stallLimit, func() { cancel(errStalled) })
	return ctx, watchdog{timer}, func() { timer.Stop(); cancel(nil) }
}

type watchdog struct{ timer *time.Timer }

func (w watchdog) Write(p []byte) (int, error) {
	w.timer.Reset(stallLimit)
	return len(p), nil
}
