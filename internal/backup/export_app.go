package backup

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/duepost/duepost/internal/alerts"
	"github.com/duepost/duepost/internal/apply"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/credentials"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/groups"
	"github.com/duepost/duepost/internal/kv"
	"github.com/duepost/duepost/internal/lanes"
	"github.com/duepost/duepost/internal/limits"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/schedules"
	"github.com/duepost/duepost/internal/sources"
	"github.com/duepost/duepost/internal/topics"
	"github.com/duepost/duepost/internal/vector"
	"github.com/duepost/duepost/internal/webhooks"
	"github.com/duepost/duepost/workflow"
)

// ExportApp passes everything of the app's but its history to emit, while work goes
// on. The messages are those of one moment: the lock keeps the history from
// being trimmed, so one that ends meanwhile is still there to be read.
//
// Settings and deduplication keys are read just before that moment, so a restore
// may repeat a cron tick or let a duplicate through, but loses neither.
func ExportApp(ctx context.Context, app *apps.App, emit func(*Item) error) error {
	start, err := app.Now(ctx)
	if err != nil {
		return err
	}
	server, err := app.ServerRun(ctx)
	if err != nil {
		return err
	}

	// trim_history.lua reads the time from the token.
	token := fmt.Sprintf("%d:%s", start.UnixMilli(), message.NewID(""))
	err = limits.WhileLocked(ctx, app, "export", token, func(ctx context.Context) error {
		e := &exporter{App: app, lockToken: token, emit: emit, blobs: map[string]bool{}}
		if err := e.settings(ctx); err != nil {
			return err
		}
		return e.unfinished(ctx)
	})
	if err != nil {
		return err
	}

	// A scan's cursor means nothing to another server, and would skip in silence.
	if now, err := app.ServerRun(ctx); err != nil {
		return err
	} else if now != server {
		return errors.New("the store restarted or failed over during the export")
	}

	// Outside the lock, as they may be many and have nothing to do with the history.
	return vector.Export(ctx, app,
		func(index *vector.IndexItem) error { return emit(&Item{VectorIndex: index}) },
		func(page *vector.PageItem) error { return emit(&Item{Vectors: page}) })
}

// AppSize estimates the bytes of the app's messages and dead letters.
func AppSize(ctx context.Context, app *apps.App) (int64, error) {
	usage, err := app.Usage(ctx)
	for _, kind := range deadletters.Kinds {
		if letters := kind.Collection(app); letters != nil && err == nil {
			moved, _ := letters.Usage(ctx) // if the database is down, the export says so
			usage.Dead += moved.Bytes
		}
	}
	return usage.Pending + usage.Dead, err
}

type exporter struct {
	*apps.App
	lockToken string
	emit      func(*Item) error
	blobs     map[string]bool // those already emitted
	// failed are deliveries to customers that are yet to be emitted.
	failed []*queue.Item
}

// inTurn runs steps until one fails.
func inTurn(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// settings emits what is as it is when read.
func (e *exporter) settings(ctx context.Context) error {
	return inTurn(
		func() error { return e.keys(ctx) },
		func() error { return e.groups(ctx) },
		func() error {
			return sources.Export(ctx, e.App, func(s *sources.Source) error { return e.emit(&Item{Source: s}) })
		},
		func() error { return e.portal(ctx) },
		func() error {
			return apply.Export(ctx, e.App, func(r []*apply.Record) error { return e.emit(&Item{Applied: r}) })
		},
		func() error {
			return alerts.Export(ctx, e.App, func(a *alerts.Alert) error { return e.emit(&Item{Alert: a}) })
		},
		func() error {
			return credentials.Export(ctx, e.App, func(c *credentials.Credential) error { return e.emit(&Item{Credential: c}) })
		},
		func() error {
			return webhooks.ExportEventTypes(ctx, e.App, func(t *webhooks.EventTypeItem) error { return e.emit(&Item{EventType: t}) })
		},
		func() error {
			return webhooks.ExportCustomers(ctx, e.App, func(c *webhooks.CustomerItem) error { return e.emit(&Item{Customer: c}) })
		},
		func() error {
			return webhooks.ExportErasures(ctx, e.App, func(due *webhooks.ErasureItem) error { return e.emit(&Item{Erasure: due}) })
		},
		func() error {
			return lanes.Export(ctx, e.App, func(l *lanes.Item) error { return e.emit(&Item{Lane: l}) })
		},
		func() error {
			return queue.ExportDedups(ctx, e.App, func(d *queue.DedupItem) error { return e.emit(&Item{Dedup: d}) })
		},
		func() error {
			return queue.ExportDebounces(ctx, e.App, func(d *queue.DebounceItem) error { return e.emit(&Item{Debounce: d}) })
		},
		func() error {
			return kv.Export(ctx, e.App, e.lockToken, func(v *kv.Item) error { return e.emit(itemOfKey(v)) })
		},
		func() error {
			return topics.Export(ctx, e.App, func(t *topics.Item) error { return e.emit(&Item{Topic: t}) }, func(r *topics.RecordItem) error { return e.emit(&Item{Record: r}) })
		},
		func() error {
			return schedules.Export(ctx, e.App, func(s *schedules.Item) error { return e.emitWithBlobs(ctx, &Item{Schedule: s}, s.Plan.Content.Blob) })
		},
	)
}

// moment returns one at which no big request is stored in part.
func (e *exporter) moment(ctx context.Context) (moment time.Time, err error) {
	err = limits.WhileLocked(ctx, e.App, queue.ExportStartLock, message.NewID(""), func(ctx context.Context) (err error) {
		if err = queue.CompleteCommitted(ctx, e.App); err == nil {
			moment, err = queue.NextMillisecond(ctx, e.App)
		}
		return err
	})
	return moment, err
}

// unfinished emits the dead letters, the workflow runs and then the messages of one moment.
func (e *exporter) unfinished(ctx context.Context) error {
	moment, err := e.moment(ctx)
	if err != nil {
		return err
	}
	runs := &workflow.Exporter{App: e.App, Emit: func(r *workflow.Item) error { return e.emitWithBlobs(ctx, &Item{Run: r}, r.Blobs()...) }}
	deadLetter := func(m *queue.Item) error {
		if m.Content.Webhook != nil {
			return e.addFailed(ctx, m)
		}
		return inTurn(func() error { return runs.OfDeadLetter(ctx, &m.Content) }, func() error { return e.emitMessage(ctx, m) })
	}
	unlessOfRun := func(m *queue.Item) error {
		if runs.Covers(&m.Content) {
			return nil
		}
		return e.emitMessage(ctx, m)
	}
	return inTurn(
		func() error { return deadletters.Export(ctx, e.App, moment, deadLetter) },
		func() error { return e.flushFailed(ctx) },
		func() error { return runs.Live(ctx, moment) },
		func() error { return queue.Export(ctx, e.App, moment, unlessOfRun) },
	)
}

// failedPerSearch is how many failed deliveries share one search of the history.
const failedPerSearch = 50

func (e *exporter) addFailed(ctx context.Context, m *queue.Item) error {
	if webhooks.HasExpired(m.Content.Webhook) { // it cannot be recovered, and is about to be erased
		return nil
	} else if e.failed = append(e.failed, m); len(e.failed) < failedPerSearch {
		return nil
	}
	return e.flushFailed(ctx)
}

func (e *exporter) flushFailed(ctx context.Context) error {
	err := webhooks.AddResponseBodies(ctx, e.App, e.failed)
	for i := 0; err == nil && i < len(e.failed); i++ {
		err = e.emitMessage(ctx, e.failed[i])
	}
	e.failed = nil
	return err
}

func (e *exporter) emitWithBlobs(ctx context.Context, item *Item, blobs ...*message.Blob) error {
	for _, blob := range blobs {
		if err := e.emitBlob(ctx, blob); err != nil {
			return err
		}
	}
	return e.emit(item)
}

func (e *exporter) keys(ctx context.Context) error {
	keys, err := e.ExportKeys(ctx)
	if err != nil {
		return err
	}
	return e.emit(&Item{Keys: keys})
}

func (e *exporter) portal(ctx context.Context) error {
	settings, err := webhooks.ReadPortalSettings(ctx, e.App)
	if err != nil || settings.IsZero() {
		return err
	}
	return e.emit(&Item{Portal: &settings})
}

func (e *exporter) groups(ctx context.Context) error {
	groups, err := groups.List(ctx, e.App)
	for i := 0; err == nil && i < len(groups); i++ {
		err = e.emit(&Item{Group: groups[i]})
	}
	return err
}

// emitMessage marks a message whose body is gone as damaged, so that the rest are still exported.
func (e *exporter) emitMessage(ctx context.Context, m *queue.Item) error {
	if err := e.emitBlob(ctx, m.Content.Blob); errors.Is(err, redisx.ErrNotFound) || errors.Is(err, redisx.ErrDamaged) {
		m.Content.Blob, m.Content.Damage = nil, "the message's body is missing from the store"
	} else if err != nil {
		return err
	}
	return e.emit(&Item{Message: m})
}

func (e *exporter) emitBlob(ctx context.Context, blob *message.Blob) error {
	if blob == nil || e.blobs[blob.ID] {
		return nil
	}
	body, err := queue.Body(ctx, e.App, &message.Content{Blob: blob})
	if err != nil {
		return err
	}
	e.blobs[blob.ID] = true
	return e.emit(&Item{Blob: &queue.BlobItem{ID: blob.ID, Body: body}})
}
