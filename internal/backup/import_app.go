package backup

import (
	"context"
	"errors"
	"iter"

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
	"github.com/duepost/duepost/internal/schedules"
	"github.com/duepost/duepost/internal/sources"
	"github.com/duepost/duepost/internal/topics"
	"github.com/duepost/duepost/internal/vector"
	"github.com/duepost/duepost/internal/webhooks"
	"github.com/duepost/duepost/workflow"
)

// IsEmpty reports whether the app has no messages, dead letters, schedules,
// queues, groups, sources, credentials, alerts, topics, customers, event types, durable keys or vector indexes.
func IsEmpty(ctx context.Context, app *apps.App) (bool, error) {
	usage, err := app.Usage(ctx)
	if err != nil {
		return false, err
	}
	moved, err := deadletters.CountMoved(ctx, app)
	if err != nil {
		return false, err
	}
	if indexes, err := vector.Indexes(ctx, app); err != nil || len(indexes) > 0 {
		return false, err
	}
	others, err := app.Do(ctx, "EXISTS", app.Key("plans"), app.Key("groups"), app.Key("kv-index"), app.Key("topics"), app.Key("customers"), app.Key("event-types"), app.Key("credentials"),
		app.Key("sources"), app.Key("alerts"), app.Key(lanes.OfPull.Hash()), app.Key(lanes.OfQueue.Hash())).Int()
	return usage.Pending+usage.Dead == 0 && moved == 0 && others == 0, err
}

// ImportApp stores an export's items. Messages that the app already has are
// passed over, and settings replace those of the same name. The app's timers and
// schedules stand still meanwhile, so that queues come back in order.
func ImportApp(ctx context.Context, app *apps.App, items iter.Seq2[*Item, error]) error {
	return limits.WhileLocked(ctx, app, "import", message.NewID(""), func(ctx context.Context) error {
		i := &importer{app, messageImporter{App: app, store: queue.Importer{App: app}}, topics.Importer{App: app}, webhooks.CustomerImporter{App: app}, nil}
		for item, err := range items {
			if err == nil {
				err = i.restore(ctx, item)
			}
			if err != nil {
				return err
			}
		}
		if err := errors.Join(i.customers.Flush(ctx), i.records.Flush(ctx), i.messages.flush(ctx)); err != nil {
			return err
		}
		return webhooks.ImportErasures(ctx, app, i.erasures)
	})
}

type importer struct {
	*apps.App
	messages  messageImporter
	records   topics.Importer
	customers webhooks.CustomerImporter
	erasures  []*webhooks.ErasureItem
}

func (i *importer) restore(ctx context.Context, item *Item) error {
	if item.Customer != nil {
		return i.customers.Add(ctx, item.Customer)
	} else if err := i.customers.Flush(ctx); err != nil { // before any of their webhooks
		return err
	}
	switch {
	case item.App != nil:
		return nil // Restore has it from the archive
	case item.Keys != nil:
		return i.ImportKeys(ctx, item.Keys)
	case item.Group != nil:
		return groups.Update(ctx, i.App, item.Group.Name, func(g *groups.Group) error { *g = *item.Group; return nil })
	case item.Credential != nil:
		return credentials.Import(ctx, i.App, item.Credential)
	case item.Alert != nil:
		return alerts.Import(ctx, i.App, item.Alert)
	case item.Source != nil:
		return sources.Import(ctx, i.App, item.Source)
	case item.Applied != nil:
		return apply.Import(ctx, i.App, item.Applied)
	case item.Portal != nil:
		return webhooks.WritePortalSettings(ctx, i.App, *item.Portal)
	case item.EventType != nil:
		return webhooks.ImportEventType(ctx, i.App, item.EventType)
	case item.Erasure != nil:
		i.erasures = append(i.erasures, item.Erasure)
		return nil
	case item.Lane != nil:
		return lanes.Import(ctx, i.App, item.Lane)
	case item.Dedup != nil:
		return queue.ImportDedup(ctx, i.App, item.Dedup)
	case item.Debounce != nil:
		return queue.ImportDebounce(ctx, i.App, item.Debounce)
	case item.durableKey() != nil:
		return kv.Import(ctx, i.App, item.durableKey())
	case item.Topic != nil:
		return i.records.AddTopic(ctx, item.Topic)
	case item.Record != nil:
		return i.records.AddRecord(ctx, item.Record)
	case item.VectorIndex != nil:
		return vector.ImportIndex(ctx, i.App, item.VectorIndex)
	case item.Vectors != nil:
		return vector.ImportPage(ctx, i.App, item.Vectors)
	case item.Blob != nil:
		return i.messages.addBlob(ctx, item.Blob)
	case item.Schedule != nil:
		if err := i.messages.provide(ctx); err != nil {
			return err
		}
		return schedules.Import(ctx, i.App, item.Schedule)
	case item.Run != nil:
		if err := i.messages.provide(ctx, item.Run.Blobs()...); err != nil {
			return err
		}
		return workflow.Import(ctx, i.App, item.Run)
	case item.Message != nil:
		if err := webhooks.EraseOnExpiry(ctx, i.App, item.Message.Content.Webhook); err != nil {
			return err
		}
		return i.messages.add(ctx, item.Message)
	}
	return errors.New("the export holds something that this duepost does not know: upgrade duepost")
}
