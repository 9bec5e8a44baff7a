package workflow

import (
	"context"
	"errors"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// bytesPerMove ends a transaction, and so bounds the memory that it takes.
const bytesPerMove = 4 << 20

// movingRun is a run that the database should have as it stands. One with no
// version is there already, and has lost its dead letter.
type movingRun struct {
	Key     string `msgpack:"key"`
	Version int64  `msgpack:"version,omitempty"`
}

// runWrite is what one transaction changes.
type runWrite struct {
	failed, others, ends []database.Document
	// released are keys to delete from FailedCollection.
	released []string
	bytes    int
}

// Move moves some ended runs to the database. A run that changes meanwhile stays
// in the store, and is copied again.
func Move(ctx context.Context, app *apps.App) (more bool, err error) {
	runs, failed := app.Collection(Collection), app.Collection(FailedCollection)
	// Read before the runs are, the position keeps a slow node from writing an old copy over a new one.
	usage, err := runs.Usage(ctx)
	if err != nil {
		return false, err
	}
	var due struct {
		Runs []movingRun `msgpack:"runs"`
		Now  int64       `msgpack:"now"`
		More bool        `msgpack:"more"`
	}
	if err := app.RunScript(ctx, runsToMoveScript, redisx.ScriptLimit.Count, &due); err != nil || len(due.Runs) == 0 {
		return due.More, err
	}

	var w runWrite
	for i, moving := range due.Runs {
		if w.bytes >= bytesPerMove {
			due.Runs, due.More = due.Runs[:i], true
			break
		}
		if err := w.add(ctx, app, moving, time.UnixMilli(due.Now)); errors.Is(err, redisx.ErrDamaged) {
			app.ReportDamage(err) // nothing can read it, and it must not hold up the rest
		} else if unlessGone(err) != nil {
			return false, err
		}
	}
	err = runs.Write(ctx, usage.Position, message.NewID(""), func(tx *database.Tx) error {
		if err := tx.Delete(failed, w.released...); err != nil {
			return err
		}
		if err := tx.Put(failed, w.failed...); err != nil {
			return err
		}
		if err := tx.Put(app.Collection(EndsCollection), w.ends...); err != nil {
			return err
		}
		return tx.Put(runs, w.others...)
	})
	if errors.Is(err, database.ErrMoved) {
		return false, nil // another node is at it
	} else if err != nil {
		return false, err
	}
	return due.More, app.RunScript(ctx, dropMovedRunsScript, due.Runs, nil)
}

func (w *runWrite) add(ctx context.Context, app *apps.App, moving movingRun, now time.Time) error {
	get := getFromStore
	if moving.Version == 0 {
		get = getFromDatabase
	}
	run, err := get(ctx, app, moving.Key)
	if err != nil {
		return err
	}
	kept := time.UnixMilli(run.Ended)
	if run.isMoved {
		run.Letter = ""
	}
	isReleased := run.Phase == RunFailed && run.Letter == ""
	if isReleased {
		kept = now
	}
	documents, err := documentsOf(ctx, app, run, kept)
	if err != nil {
		return err
	}
	end := endOf(documents)
	if w.bytes += end.Items; isReleased {
		w.released = append(w.released, keysOf(documents)...)
	}
	if run.Letter != "" {
		w.failed = append(w.failed, documents...)
	} else {
		w.others, w.ends = append(w.others, documents...), append(w.ends, end)
	}
	return nil
}
