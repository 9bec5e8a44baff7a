package rig

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"

	"github.com/duepost/duepost/internal/blocks"
	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/queue"
)

// keyPrefix starts the keys of the rig's app.
const keyPrefix = "duepost:{bench}:"

// openDatabase makes the contender's database, if it has one, and the settings that name it.
func (r *Rig) openDatabase(ctx context.Context, parent string) (err error) {
	var url string
	switch r.kind {
	case Duepost:
		url, err = filepath.Abs(filepath.Join(r.dir, "duepost.db"))
		url = "sqlite:" + url
	case DuepostOnPostgres:
		err = r.postgres.start(ctx, parent)
		url = r.postgres.url
		r.settings = []string{"HISTORY_MAX_BYTES=1TiB"} // or the largest history would be cut
	default:
		r.settings = []string{"DATABASE_URL=none"}
		return nil
	}
	if err == nil {
		r.settings = append(r.settings, "DATABASE_URL="+url)
		r.Database, err = database.Open(url, slog.New(slog.DiscardHandler))
	}
	return err
}

func (r *Rig) closeDatabase() (err error) {
	if r.Database != nil {
		err = r.Database.Close()
	}
	return errors.Join(err, r.postgres.stop())
}

// Collection reaches one of the app's collections directly, past the contender.
func (r *Rig) Collection(ctx context.Context, name string) (*database.Collection, error) {
	app, err := r.Redis.client.HGet(ctx, keyPrefix+"meta", "database_name").Result()
	if err != nil {
		return nil, fmt.Errorf("read the app's name in the database: %w", err)
	}
	return r.Database.Collection(app, name), nil
}

// progress is how much has left the store for the database.
type progress struct {
	Finished, DeadLetters int64 // in the database
	DeadInStore, Tail     int64 // entries
}

// CatchUp returns once the database has exactly the messages and dead letters that came
// of [Rig.Deliver], and the store has let go of them. With no database it returns at once.
func (r *Rig) CatchUp(ctx context.Context) error {
	if r.Database == nil {
		return nil
	}
	var reached progress
	var readErr error
	err := r.contender.await(ctx, func() bool {
		reached, readErr = r.readProgress(ctx)
		return readErr != nil || reached == r.due
	})
	if err = errors.Join(err, readErr); err != nil {
		return fmt.Errorf("catch up: reached %+v of %+v: %w", reached, r.due, err)
	}
	return nil
}

// readProgress reads the tail last, since each step before that adds to it.
func (r *Rig) readProgress(ctx context.Context) (p progress, err error) {
	for name, count := range map[string]*int64{blocks.CollectionName: &p.Finished, queue.DeadLetterCollection: &p.DeadLetters} {
		c, err := r.Collection(ctx, name)
		if err != nil {
			return p, err
		}
		usage, err := c.Usage(ctx)
		if err != nil {
			return p, err
		}
		*count = usage.Items
	}
	if p.DeadInStore, err = r.Redis.client.XLen(ctx, keyPrefix+"dead").Result(); err == nil {
		p.Tail, err = r.Redis.client.XLen(ctx, keyPrefix+"history").Result()
	}
	return p, err
}

// WhileStopped does some work with the contender stopped, and starts it again. Its callers end.
func (r *Rig) WhileStopped(ctx context.Context, work func() error) error {
	r.closeCallers()
	r.contender.stop()
	if err := work(); err != nil {
		return err
	}
	return r.launch(ctx, "bench:"+token)
}
