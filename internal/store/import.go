package store

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/store/conn"
)

// IsEmpty reports whether the app has no messages, dead letters, schedules,
// queues, groups, topics or durable keys.
func (a *App) IsEmpty(ctx context.Context) (bool, error) {
	size, err := a.Size(ctx)
	if err != nil {
		return false, err
	}
	others, err := conn.Client(a.store.redis).Exists(ctx, a.key("plans"), a.key("groups"), a.key("kv-index"), a.key("topics"), a.key(PullLane.hash()), a.key(QueueLane.hash())).Result()
	return size == 0 && others == 0, a.store.classify(err)
}

// Import stores an export's items. Messages that the store already has are
// passed over, and settings replace those of the same name. The app's timers and
// schedules stand still meanwhile, so that queues come back in order.
func (a *App) Import(ctx context.Context, items iter.Seq2[*Item, error]) error {
	return a.whileLocked(ctx, "import", message.NewID(""), func(ctx context.Context) error {
		i := &importer{App: a}
		for item, err := range items {
			if err == nil {
				err = i.restore(ctx, item)
			}
			if err != nil {
				return err
			}
		}
		return errors.Join(i.flushRecords(ctx), i.flush(ctx))
	})
}

type importer struct {
	*App
	drafts  []restoredDraft
	records []producedRecord
	bytes   int
}

type restoredDraft struct {
	draft      `msgpack:",inline"`
	Created    int64             `msgpack:"created"`
	Retried    int               `msgpack:"retried"`
	HasTurn    bool              `msgpack:"has_turn"`
	DeadLetter map[string]string `msgpack:"dead_letter,omitempty"`
}

func (i *importer) restore(ctx context.Context, item *Item) error {
	switch {
	case item.Keys != nil:
		return i.run(ctx, replaceKeysScript, item.Keys, nil)
	case item.Group != nil:
		return i.UpdateGroup(ctx, item.Group.Name, func(g *message.Group) error { *g = *item.Group; return nil })
	case item.Lane != nil:
		return i.configureLane(ctx, item.Lane.Kind, item.Lane.Name, item.Lane.Fields)
	case item.Dedup != nil:
		return i.restoreDedup(ctx, item.Dedup)
	case item.Debounce != nil:
		d := item.Debounce
		return i.store.classify(conn.Client(i.store.redis).Do(ctx, "set", i.key("debounce:"+d.Key), encode(d.MessageID, d.Deadline), "pxat", d.Expires).Err())
	case item.Value != nil:
		return i.restoreValue(ctx, item.Value)
	case item.Topic != nil:
		return i.restoreTopic(ctx, item.Topic)
	case item.Record != nil:
		return i.restoreRecord(ctx, item.Record)
	case item.Blob != nil:
		i.bytes += len(item.Blob.Body) // so that its holder follows before it expires
		return i.store.classify(conn.Client(i.store.redis).SetNX(ctx, i.key("blob:"+item.Blob.ID), item.Blob.Body, unheldBlobLifetime).Err())
	case item.Schedule != nil:
		return i.putSchedule(ctx, item.Schedule, false)
	case item.Run != nil:
		return i.restoreRun(ctx, item.Run)
	case item.Message != nil:
		return i.restoreMessage(ctx, item.Message)
	}
	return errors.New("the export holds something that this duepost does not know: upgrade duepost")
}

func (i *importer) restoreDedup(ctx context.Context, d *dedupItem) error {
	_, err := conn.Client(i.store.redis).TxPipelined(ctx, func(tx redis.Pipeliner) error {
		tx.HSet(ctx, i.key("dedup:"+d.Key), d.IDs)
		tx.PExpireAt(ctx, i.key("dedup:"+d.Key), time.UnixMilli(d.Expires))
		return nil
	})
	return i.store.classify(err)
}

func (i *importer) restoreMessage(ctx context.Context, m *messageItem) error {
	source := &message.Draft{Content: m.Content, NotBefore: time.UnixMilli(m.Due), HoldsUp: m.HoldsUp}
	d := restoredDraft{draft: newDraft(source), Created: m.Created, Retried: m.Retried, HasTurn: m.HasTurn}
	d.ID, d.Record = m.ID, newRecord(source)
	if letter := m.DeadLetter; letter != nil {
		d.DeadLetter = map[string]string{"id": letter.ID, "response": encode(&letter.Response)}
	}

	i.drafts, i.bytes = append(i.drafts, d), i.bytes+len(d.Record)+len(d.DeadLetter["response"])
	if len(i.drafts) < scriptLimit.Count && i.bytes < scriptLimit.Bytes {
		return nil
	}
	return i.flush(ctx)
}

func (i *importer) flush(ctx context.Context) error {
	drafts := i.drafts
	if i.drafts, i.bytes = nil, 0; len(drafts) == 0 {
		return nil
	}
	return i.runRefusable(ctx, restoreMessagesScript, drafts)
}
