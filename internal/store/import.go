package store

import (
	"context"
	"errors"
	"iter"

	"github.com/duepost/duepost/internal/message"
)

// IsEmpty reports whether the app has no messages, dead letters, schedules,
// queues, groups, topics or durable keys.
func (a *App) IsEmpty(ctx context.Context) (bool, error) {
	size, err := a.Size(ctx)
	if err != nil {
		return false, err
	}
	others, err := a.Do(ctx, "EXISTS", a.Key("plans"), a.Key("groups"), a.Key("kv-index"), a.Key("topics"), a.Key(PullLane.hash()), a.Key(QueueLane.hash())).Int()
	return size == 0 && others == 0, err
}

// Import stores an export's items. Messages that the store already has are
// passed over, and settings replace those of the same name. The app's timers and
// schedules stand still meanwhile, so that queues come back in order.
func (a *App) Import(ctx context.Context, items iter.Seq2[*Item, error]) error {
	return a.whileLocked(ctx, "import", message.NewID(""), func(ctx context.Context) error {
		i := &importer{a, messageImporter{App: a}, topicImporter{App: a}}
		for item, err := range items {
			if err == nil {
				err = i.restore(ctx, item)
			}
			if err != nil {
				return err
			}
		}
		return errors.Join(i.records.Flush(ctx), i.messages.Flush(ctx))
	})
}

type importer struct {
	*App
	messages messageImporter
	records  topicImporter
}

func (i *importer) restore(ctx context.Context, item *Item) error {
	switch {
	case item.Keys != nil:
		return i.importKeys(ctx, item.Keys)
	case item.Group != nil:
		return i.UpdateGroup(ctx, item.Group.Name, func(g *message.Group) error { *g = *item.Group; return nil })
	case item.Lane != nil:
		return i.importLane(ctx, item.Lane)
	case item.Dedup != nil:
		return i.importDedup(ctx, item.Dedup)
	case item.Debounce != nil:
		return i.importDebounce(ctx, item.Debounce)
	case item.Value != nil:
		return i.restoreValue(ctx, item.Value)
	case item.Topic != nil:
		return i.records.AddTopic(ctx, item.Topic)
	case item.Record != nil:
		return i.records.AddRecord(ctx, item.Record)
	case item.Blob != nil:
		return i.messages.AddBlob(ctx, item.Blob)
	case item.Schedule != nil:
		return i.importSchedule(ctx, item.Schedule)
	case item.Run != nil:
		return i.restoreRun(ctx, item.Run)
	case item.Message != nil:
		return i.messages.Add(ctx, item.Message)
	}
	return errors.New("the export holds something that this duepost does not know: upgrade duepost")
}
