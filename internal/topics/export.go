package topics

import (
	"context"
	"errors"
	"fmt"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/redisx"
)

// Item comes before the topic's records.
type Item struct {
	Name      string           `msgpack:"name"`
	First     int64            `msgpack:"first"`
	Awaited   bool             `msgpack:"awaited,omitempty"`   // it has readers, but does not exist yet
	Committed map[string]int64 `msgpack:"committed,omitempty"` // by group
}

// RecordItem is a topic's record in an export.
type RecordItem struct {
	Topic     string `msgpack:"topic"`
	Offset    int64  `msgpack:"offset"`
	Timestamp int64  `msgpack:"timestamp"`
	Record    Record `msgpack:"record"`
}

// Export emits each topic up to where it ended after the offsets were read, so
// that no group is restored ahead of its topic.
func Export(ctx context.Context, app *apps.App, emitTopic func(*Item) error, emitRecord func(*RecordItem) error) error {
	committed, err := CommittedByTopic(ctx, app)
	if err != nil {
		return err
	}
	topics, err := List(ctx, app)
	if err != nil {
		return err
	}
	for name, offsets := range committed {
		if _, exists := topics[name]; !exists && err == nil {
			err = emitTopic(&Item{Name: name, Awaited: true, Committed: offsets})
		}
	}
	if err != nil {
		return err
	}
	for name, topic := range topics {
		if err := emitTopic(&Item{Name: name, First: topic.First, Committed: committed[name]}); err != nil {
			return err
		}
		if err := exportRecords(ctx, app, name, topic.First, topic.Next, emitRecord); err != nil {
			return err
		}
	}
	return nil
}

func exportRecords(ctx context.Context, app *apps.App, topic string, from, end int64, emit func(*RecordItem) error) error {
	for from < end {
		records, err := Fetch(ctx, app, []Position{{Topic: topic, Offset: from}}, 0)
		if errors.Is(err, ErrOutOfRange) {
			// Retention got there first. The import then starts the topic at its next record.
			from, err = OffsetAt(ctx, app, topic, 0)
			end = max(end, from+1)
		} else if err == nil && len(records) == 0 {
			return nil // and it has taken them all
		}
		if err != nil {
			return fmt.Errorf("topic %s: %w", topic, err)
		}
		for _, r := range records {
			if err := emit(&RecordItem{topic, r.Offset, r.Timestamp, r}); err != nil {
				return err
			}
			from = r.Offset + 1
		}
	}
	return nil
}

// Importer stores an export's topics, many records to a write. Call Flush at the end.
type Importer struct {
	App     *apps.App
	batches []batch
	bytes   int
}

// AddTopic leaves a group that is already reading where it is.
func (i *Importer) AddTopic(ctx context.Context, t *Item) error {
	if !t.Awaited {
		i.batches = append(i.batches, batch{Topic: t.Name, Offset: &t.First})
	}
	err := i.Flush(ctx)
	for group, offset := range t.Committed {
		if err == nil {
			err = i.App.Do(ctx, "HSETNX", i.App.Key("offsets"), group+"/"+t.Name, offset).Err()
		}
	}
	return err
}

// AddRecord follows its topic's AddTopic.
func (i *Importer) AddRecord(ctx context.Context, r *RecordItem) error {
	encoded := redisx.Encode(&r.Record)
	i.batches = append(i.batches, batch{Topic: r.Topic, Timestamp: r.Timestamp, Records: []string{encoded}, Offset: &r.Offset})
	if i.bytes += len(encoded); len(i.batches) < redisx.ScriptLimit.Count && i.bytes < redisx.ScriptLimit.Bytes {
		return nil
	}
	return i.Flush(ctx)
}

// Flush writes what has been added.
func (i *Importer) Flush(ctx context.Context) error {
	batches := i.batches
	if i.batches, i.bytes = nil, 0; len(batches) == 0 {
		return nil
	}
	_, err := produce(ctx, i.App, batches)
	return err
}
