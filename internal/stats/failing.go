package stats

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
)

// Failing is a destination whose last attempt failed.
type Failing struct {
	Message     *message.Message // of that attempt
	Failure     string
	Since, Last time.Time
	Attempts    int // in a row
}

// ListFailing returns the destinations whose last attempt failed, latest first.
func ListFailing(ctx context.Context, app *apps.App) ([]Failing, error) {
	packed, err := app.ReadHash(ctx, "failing")
	if err != nil {
		return nil, err
	}
	byMessage := map[string]Failing{}
	for path, value := range packed {
		var id string
		var f Failing
		var since, last int64
		if !app.Readable("failing destination", path, value, &id, &f.Failure, &since, &last, &f.Attempts) {
			continue
		}
		f.Since, f.Last = time.UnixMilli(since), time.UnixMilli(last)
		byMessage[id] = f
	}

	found, err := queue.GetAll(ctx, app, slices.Collect(maps.Keys(byMessage)))
	if errors.Is(err, database.ErrUnavailable) {
		err = nil // those that are still being retried are in the store, and matter most
	}
	var all []Failing
	for id, m := range found {
		f := byMessage[id]
		f.Message = m
		all = append(all, f)
	}
	slices.SortFunc(all, func(a, b Failing) int { return cmp.Or(b.Last.Compare(a.Last), cmp.Compare(a.Message.ID, b.Message.ID)) })
	return all, err
}
