package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/store/conn"
)

// topics emits each topic up to where it ended after the offsets were read, so
// that no group is restored ahead of its topic.
func (e *exporter) topics(ctx context.Context) error {
	committed, err := e.CommittedByTopic(ctx)
	if err != nil {
		return err
	}
	topics, err := e.Topics(ctx)
	if err != nil {
		return err
	}
	for name, offsets := range committed {
		if _, exists := topics[name]; !exists && err == nil {
			err = e.emit(&Item{Topic: &topicItem{Name: name, Awaited: true, Committed: offsets}})
		}
	}
	if err != nil {
		return err
	}
	for name, topic := range topics {
		if err := e.emit(&Item{Topic: &topicItem{Name: name, First: topic.First, Committed: committed[name]}}); err != nil {
			return err
		}
		if err := e.records(ctx, name, topic.First, topic.Next); err != nil {
			return err
		}
	}
	return nil
}

func (e *exporter) records(ctx context.Context, topic string, from, end int64) error {
	for from < end {
		records, err := e.Fetch(ctx, []message.Position{{Topic: topic, Offset: from}}, 0)
		if errors.Is(err, ErrOutOfRange) {
			// Retention got there first. The import then starts the topic at its next record.
			from, err = e.OffsetAt(ctx, topic, 0)
			end = max(end, from+1)
		} else if err == nil && len(records) == 0 {
			return nil // and it has taken them all
		}
		if err != nil {
			return fmt.Errorf("topic %s: %w", topic, err)
		}
		for _, r := range records {
			if err := e.emit(&Item{Record: &recordItem{topic, r.Offset, r.Timestamp, r}}); err != nil {
				return err
			}
			from = r.Offset + 1
		}
	}
	return nil
}

// restoreTopic leaves a group that is already reading where it is.
func (i *importer) restoreTopic(ctx context.Context, t *topicItem) error {
	if !t.Awaited {
		i.records = append(i.records, producedRecord{Topic: t.Name, Offset: &t.First})
	}
	err := i.flushRecords(ctx)
	for group, offset := range t.Committed {
		if err == nil {
			err = i.store.classify(conn.Client(i.store.redis).HSetNX(ctx, i.key("offsets"), group+"/"+t.Name, offset).Err())
		}
	}
	return err
}

func (i *importer) restoreRecord(ctx context.Context, r *recordItem) error {
	record := producedRecord{Topic: r.Topic, Record: encode(&r.Record), Timestamp: r.Timestamp, Offset: &r.Offset}
	i.records, i.bytes = append(i.records, record), i.bytes+len(record.Record)
	if len(i.records) < scriptLimit.Count && i.bytes < scriptLimit.Bytes {
		return nil
	}
	return i.flushRecords(ctx)
}

func (i *importer) flushRecords(ctx context.Context) error {
	records := i.records
	if i.records, i.bytes = nil, 0; len(records) == 0 {
		return nil
	}
	_, err := i.produce(ctx, records)
	return err
}
