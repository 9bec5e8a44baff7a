package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// topicItem comes before the topic's records.
type topicItem struct {
	Name      string           `msgpack:"name"`
	First     int64            `msgpack:"first"`
	Awaited   bool             `msgpack:"awaited,omitempty"`   // it has readers, but does not exist yet
	Committed map[string]int64 `msgpack:"committed,omitempty"` // by group
}

// recordItem is a topic's record in an export.
type recordItem struct {
	Topic     string         `msgpack:"topic"`
	Offset    int64          `msgpack:"offset"`
	Timestamp int64          `msgpack:"timestamp"`
	Record    message.Record `msgpack:"record"`
}

// exportTopics emits each topic up to where it ended after the offsets were read, so
// that no group is restored ahead of its topic.
func (a *App) exportTopics(ctx context.Context, emitTopic func(*topicItem) error, emitRecord func(*recordItem) error) error {
	committed, err := a.CommittedByTopic(ctx)
	if err != nil {
		return err
	}
	topics, err := a.Topics(ctx)
	if err != nil {
		return err
	}
	for name, offsets := range committed {
		if _, exists := topics[name]; !exists && err == nil {
			err = emitTopic(&topicItem{Name: name, Awaited: true, Committed: offsets})
		}
	}
	if err != nil {
		return err
	}
	for name, topic := range topics {
		if err := emitTopic(&topicItem{Name: name, First: topic.First, Committed: committed[name]}); err != nil {
			return err
		}
		if err := a.exportRecords(ctx, name, topic.First, topic.Next, emitRecord); err != nil {
			return err
		}
	}
	return nil
}

func (a *App) exportRecords(ctx context.Context, topic string, from, end int64, emit func(*recordItem) error) error {
	for from < end {
		records, err := a.Fetch(ctx, []message.Position{{Topic: topic, Offset: from}}, 0)
		if errors.Is(err, ErrOutOfRange) {
			// Retention got there first. The import then starts the topic at its next record.
			from, err = a.OffsetAt(ctx, topic, 0)
			end = max(end, from+1)
		} else if err == nil && len(records) == 0 {
			return nil // and it has taken them all
		}
		if err != nil {
			return fmt.Errorf("topic %s: %w", topic, err)
		}
		for _, r := range records {
			if err := emit(&recordItem{topic, r.Offset, r.Timestamp, r}); err != nil {
				return err
			}
			from = r.Offset + 1
		}
	}
	return nil
}

// topicImporter stores an export's topics, many records to a write. Call Flush at the end.
type topicImporter struct {
	App     *App
	records []producedRecord
	bytes   int
}

// AddTopic leaves a group that is already reading where it is.
func (i *topicImporter) AddTopic(ctx context.Context, t *topicItem) error {
	if !t.Awaited {
		i.records = append(i.records, producedRecord{Topic: t.Name, Offset: &t.First})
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
func (i *topicImporter) AddRecord(ctx context.Context, r *recordItem) error {
	record := producedRecord{Topic: r.Topic, Record: redisx.Encode(&r.Record), Timestamp: r.Timestamp, Offset: &r.Offset}
	i.records, i.bytes = append(i.records, record), i.bytes+len(record.Record)
	if len(i.records) < redisx.ScriptLimit.Count && i.bytes < redisx.ScriptLimit.Bytes {
		return nil
	}
	return i.Flush(ctx)
}

// Flush writes what has been added.
func (i *topicImporter) Flush(ctx context.Context) error {
	records := i.records
	if i.records, i.bytes = nil, 0; len(records) == 0 {
		return nil
	}
	_, err := i.App.produce(ctx, records)
	return err
}
