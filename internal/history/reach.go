package history

import (
	"context"
	"math"
	"strconv"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/blocks"
	"github.com/duepost/duepost/internal/redisx"
)

// databasePatience keeps a database that hangs from holding up a page or a scrape.
const databasePatience = 2 * time.Second

// Losses are what an app's history has lost for lack of room, within its retention.
type Losses struct {
	// IsShortened means that the oldest history has given way. Cut is how far.
	IsShortened bool
	Cut         time.Time
	// Dropped is what left the store before the database had it.
	Dropped Gap
	// DroppedEver counts such events, however old.
	DroppedEver int64
}

// Gap is some events that are missing between two times.
type Gap struct {
	Events   int64
	From, To time.Time
}

// ReadLosses needs only the store. The fields are those of lua/lib/losses.lua.
func ReadLosses(ctx context.Context, app *apps.App, retention time.Duration) (losses Losses, err error) {
	fields, err := app.Do(ctx, "HMGET", app.Key("meta"), "history_cut", "gap_events", "gap_from", "gap_to", "dropped_events").Strings()
	if err != nil {
		return losses, err
	}
	number := func(i int) int64 {
		n, _ := strconv.ParseInt(fields[i], 10, 64) // one that is not there is zero
		return n
	}
	start := time.Now().Add(-retention)
	if cut := time.UnixMilli(number(0)); number(0) > 0 && cut.After(start) {
		losses.IsShortened, losses.Cut = true, cut
	}
	if gap := (Gap{number(1), time.UnixMilli(number(2)), time.UnixMilli(number(3))}); gap.Events > 0 && gap.To.After(start) {
		losses.Dropped = gap
	}
	losses.DroppedEver = number(4)
	return losses, nil
}

// NoteCut records that the history before a time has been deleted for lack of room.
func NoteCut(ctx context.Context, app *apps.App, before time.Time) error {
	return app.RunScript(ctx, noteCutScript, before.UnixMilli(), nil)
}

// Database is how the database is doing.
type Database struct {
	Up    bool
	Bytes int64
}

// ReadDatabase returns nil if there is none.
func ReadDatabase(ctx context.Context, store *apps.Store) *Database {
	db := store.Database()
	if db == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, databasePatience)
	defer cancel()
	if _, err := db.ID(ctx); err != nil {
		return &Database{}
	}
	bytes, err := db.Size(ctx)
	return &Database{Up: err == nil, Bytes: bytes}
}

// Reach says how far back an app's history goes.
type Reach struct {
	Losses
	// Since is the time of its oldest event, or zero if it has none. Unless IsKnown, the
	// database did not answer, and may have older ones.
	Since   time.Time
	IsKnown bool
	// UncopiedSince is the time of the oldest event that waits for the database, or zero.
	UncopiedSince time.Time
}

// ReadReach fails only if the store does. database is what ReadDatabase has returned.
func ReadReach(ctx context.Context, app *apps.App, retention time.Duration, database *Database) (reach Reach, err error) {
	if reach.Losses, err = ReadLosses(ctx, app, retention); err != nil {
		return reach, err
	}
	reach.Since, err = firstTime(ctx, app, "-")
	if reach.IsKnown = database == nil; err != nil || reach.IsKnown {
		return reach, err
	}
	if !reach.Since.IsZero() {
		mark, err := readMark(ctx, app)
		if err == nil {
			reach.UncopiedSince, err = firstTime(ctx, app, mark.Next().String())
		}
		if err != nil {
			return reach, err
		}
	}
	if database.Up {
		ctx, cancel := context.WithTimeout(ctx, databasePatience)
		defer cancel()
		usage, failure := blocks.Of(app).Usage(ctx)
		if reach.IsKnown = failure == nil; usage.Documents > 0 {
			reach.Since = usage.Oldest
		}
	}
	return reach, nil
}

// WholeSince returns a time after which the history has every step.
func WholeSince(ctx context.Context, app *apps.App) (time.Time, error) {
	var database *Database
	if app.Database() != nil {
		database = &Database{Up: true}
	}
	reach, err := ReadReach(ctx, app, math.MaxInt64, database)
	switch {
	case err != nil:
		return time.Time{}, err
	case reach.Since.IsZero():
		return app.Now(ctx)
	case reach.Dropped.To.After(reach.Since):
		return reach.Dropped.To, nil
	}
	return reach.Since, nil
}

func firstTime(ctx context.Context, app *apps.App, from string) (time.Time, error) {
	entries, err := app.Do(ctx, "XRANGE", app.Key("history"), from, "+", "COUNT", 1).Entries()
	if err != nil || len(entries) == 0 {
		return time.Time{}, err
	}
	return redisx.EntryTime(entries[0].ID), nil
}
