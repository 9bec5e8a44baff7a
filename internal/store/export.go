package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// Export passes everything of the app's but its history to emit, while work goes
// on. The messages are those of one moment: the lock keeps the history from
// being trimmed, so one that ends meanwhile is still there to be read.
//
// Settings and deduplication keys are read just before that moment, so a restore
// may repeat a cron tick or let a duplicate through, but loses neither.
func (a *App) Export(ctx context.Context, emit func(*Item) error) error {
	start, err := a.Now(ctx)
	if err != nil {
		return err
	}
	server, err := a.ServerRun(ctx)
	if err != nil {
		return err
	}

	// trim_history.lua reads the time from the token.
	token := fmt.Sprintf("%d:%s", start.UnixMilli(), message.NewID(""))
	err = a.whileLocked(ctx, "export", token, func(ctx context.Context) error {
		e := &exporter{App: a, emit: emit, blobs: map[string]bool{}}
		if err := e.settings(ctx); err != nil {
			return err
		}
		return e.unfinished(ctx)
	})
	if err != nil {
		return err
	}

	// A scan's cursor means nothing to another server, and would skip in silence.
	if now, err := a.ServerRun(ctx); err != nil || now == server {
		return err
	}
	return errors.New("the store restarted or failed over during the export")
}

// Size estimates the bytes of the app's messages and dead letters.
func (a *App) Size(ctx context.Context) (int64, error) {
	usage, err := a.Usage(ctx)
	return usage.Pending + usage.Dead, err
}

type exporter struct {
	*App
	emit  func(*Item) error
	blobs map[string]bool // those already emitted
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
		func() error { return e.exportLanes(ctx, func(l *laneItem) error { return e.emit(&Item{Lane: l}) }) },
		func() error { return e.exportDedups(ctx, func(d *dedupItem) error { return e.emit(&Item{Dedup: d}) }) },
		func() error {
			return e.exportDebounces(ctx, func(d *debounceItem) error { return e.emit(&Item{Debounce: d}) })
		},
		func() error { return e.exportValues(ctx, func(v *valueItem) error { return e.emit(&Item{Value: v}) }) },
		func() error {
			return e.exportTopics(ctx, func(t *topicItem) error { return e.emit(&Item{Topic: t}) }, func(r *recordItem) error { return e.emit(&Item{Record: r}) })
		},
		func() error {
			return e.exportSchedules(ctx, func(s *scheduleItem) error { return e.emitWithBlobs(ctx, &Item{Schedule: s}, s.Plan.Content.Blob) })
		},
	)
}

// unfinished emits the dead letters, the workflow runs and then the messages of one moment.
func (e *exporter) unfinished(ctx context.Context) error {
	moment, err := e.nextMillisecond(ctx)
	if err != nil {
		return err
	}
	runs := &runExporter{App: e.App, Emit: func(r *runItem) error { return e.emitWithBlobs(ctx, &Item{Run: r}, r.Blobs()...) }}
	deadLetter := func(m *messageItem) error {
		return inTurn(func() error { return runs.OfDeadLetter(ctx, &m.Content) }, func() error { return e.emitMessage(ctx, m) })
	}
	unlessOfRun := func(m *messageItem) error {
		if runs.Covers(&m.Content) {
			return nil
		}
		return e.emitMessage(ctx, m)
	}
	return inTurn(
		func() error { return e.exportDeadLetters(ctx, moment, deadLetter) },
		func() error { return runs.Live(ctx, moment) },
		func() error { return e.exportMessages(ctx, moment, unlessOfRun) },
	)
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
	keys, err := e.exportKeys(ctx)
	if err != nil {
		return err
	}
	return e.emit(&Item{Keys: keys})
}

func (e *exporter) groups(ctx context.Context) error {
	groups, err := e.Groups(ctx)
	for i := 0; err == nil && i < len(groups); i++ {
		err = e.emit(&Item{Group: groups[i]})
	}
	return err
}

// emitMessage marks a message whose body is gone as damaged, so that the rest are still exported.
func (e *exporter) emitMessage(ctx context.Context, m *messageItem) error {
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
	body, err := e.Body(ctx, &message.Content{Blob: blob})
	if err != nil {
		return err
	}
	e.blobs[blob.ID] = true
	return e.emit(&Item{Blob: &blobItem{ID: blob.ID, Body: body}})
}
