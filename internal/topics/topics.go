package topics

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/redisx"
)

const (
	topicNotice = "topic:"
	// recordOverheadBytes is Redis's own cost for a record.
	recordOverheadBytes = 40
)

// Topic is an event topic as lua/lib/topics.lua stores it.
type Topic struct {
	First  int64 `msgpack:"first"` // the oldest offset that it still holds
	Next   int64 `msgpack:"next"`
	Bytes  int64 `msgpack:"bytes"`
	Oldest int64 `msgpack:"oldest"`
}

// batch is records that follow each other and share a topic and a timestamp, as most
// in a request do. lua/produce.lua then does for all what it would do for each.
type batch struct {
	Topic     string   `msgpack:"topic"`
	Timestamp int64    `msgpack:"timestamp,omitempty"`
	Records   []string `msgpack:"records,omitempty"`
	Offset    *int64   `msgpack:"offset,omitempty"`
}

// encodeBatches checks records and encodes them.
func encodeBatches(records []Record) (batches []batch, bytes int, err error) {
	for i := range records {
		r := &records[i]
		if err = r.checkContent(); err == nil && (i == 0 || r.Topic != records[i-1].Topic || r.Timestamp != records[i-1].Timestamp) {
			batches, err = append(batches, batch{Topic: r.Topic, Timestamp: r.Timestamp}), CheckName(r.Topic)
		}
		if err != nil {
			return nil, 0, fmt.Errorf("record %d: %w", i, err)
		}
		last, encoded := &batches[len(batches)-1], redisx.Encode(r)
		last.Records, bytes = append(last.Records, encoded), bytes+len(encoded)
	}
	return batches, bytes, nil
}

// Produce appends all the records or none, and fills in their offsets and
// timestamps. Topics share the memory that durable keys have.
func Produce(ctx context.Context, caller *apps.Caller, records []Record) error {
	if err := caller.Require(auth.Queues); err != nil {
		return err
	}
	batches, bytes, err := encodeBatches(records)
	if err != nil || len(batches) == 0 {
		return err
	}
	app := caller.App
	done, err := app.Admit(ctx, len(records), func() int { return bytes + len(records)*recordOverheadBytes })
	defer done()
	if err := cmp.Or(err, app.ValuesBlocked()); err != nil {
		return err
	}
	app.NoteWrite(bytes)
	receipts, err := produce(ctx, app, batches)
	for i, first := range receipts {
		count := len(batches[i].Records)
		for j := range count {
			records[j].Offset, records[j].Timestamp = first.Offset+int64(j), first.Timestamp
		}
		records = records[count:]
	}
	return err
}

// receipt is for the first record of a batch.
type receipt struct {
	Offset, Timestamp int64
}

func produce(ctx context.Context, app *apps.App, batches []batch) ([]receipt, error) {
	var result struct {
		Receipts  []receipt        `msgpack:"receipts"`
		Rejection redisx.Rejection `msgpack:"rejection"`
		Topic     string           `msgpack:"topic"`
	}
	if err := app.RunScript(ctx, produceScript, batches, &result); err != nil {
		return nil, err
	}
	if result.Rejection == "topic-differs" {
		return nil, fmt.Errorf("topic %s already holds other records than the export's, and the two cannot be merged", result.Topic)
	}
	return result.Receipts, reasons.Err(result.Rejection)
}

// topicResult is what the scripts that read topics or commit offsets answer.
type topicResult struct {
	Pages []struct {
		Topic      string
		Offset     int64 // of its first record
		Timestamps []int64
		Records    []string
	} `msgpack:"pages"`
	Busy bool `msgpack:"busy"`

	Rejection redisx.Rejection `msgpack:"rejection"`
	Topic     string           `msgpack:"topic"`
	Offset    int64            `msgpack:"offset"`
	First     int64            `msgpack:"first"`
	Next      int64            `msgpack:"next"`
}

func (r *topicResult) err() error {
	switch {
	case r.Rejection == "out-of-range" && r.Offset < r.First:
		return fmt.Errorf("%w: retention has dropped offsets %d to %d of topic %s; fetch or commit offset %d to go on from the oldest record",
			ErrOutOfRange, r.Offset, r.First-1, r.Topic, r.First)
	case r.Rejection == "out-of-range":
		return fmt.Errorf("%w: offset %d is past the end of topic %s, which is %d", ErrOutOfRange, r.Offset, r.Topic, r.Next)
	case r.Rejection == "no-offset":
		return fmt.Errorf("%w: its group has committed no offset in topic %s, and the offset reset is none", ErrConflict, r.Topic)
	case r.Rejection == "not-owner":
		return fmt.Errorf("%w: another instance of its group is reading topic %s", ErrConflict, r.Topic)
	case r.Rejection == "no-session":
		return fmt.Errorf("%w: its session has ended, or it has never consumed", ErrConflict)
	}
	return reasons.Err(r.Rejection)
}

func readRecords(ctx context.Context, app *apps.App, s redisx.Script, input any) (records []Record, busy bool, err error) {
	if err := app.Stopped(); err != nil { // since a long poll began
		return nil, false, err
	}
	var result topicResult
	if err := app.RunScript(ctx, s, input, &result); err != nil {
		return nil, false, err
	}
	for _, page := range result.Pages {
		records = slices.Grow(records, len(page.Records))
		for i, packed := range page.Records {
			records = append(records, Record{Position: Position{page.Topic, page.Offset + int64(i)}, Timestamp: page.Timestamps[i]})
			if err := redisx.Decode(packed, &records[len(records)-1]); err != nil {
				return nil, false, err
			}
		}
	}
	return records, result.Busy, result.err()
}

// Fetch reads a page from each position, waiting up to wait for the first record.
func Fetch(ctx context.Context, app *apps.App, from []Position, wait time.Duration) (records []Record, err error) {
	notices := make([]string, len(from))
	for i, position := range from {
		notices[i] = topicNotice + position.Topic
	}
	err = app.Poll(ctx, redisx.LongPoll{Notices: notices, Wait: wait}, func() (found bool, err error) {
		records, _, err = readRecords(ctx, app, fetchScript, from)
		return len(records) > 0, err
	})
	return records, err
}

// List returns every topic by name.
func List(ctx context.Context, app *apps.App) (map[string]Topic, error) {
	packed, err := app.ReadHash(ctx, "topics")
	topics := make(map[string]Topic, len(packed))
	for name := range packed {
		var topic Topic
		if err == nil {
			err = redisx.Decode(packed[name], &topic)
		}
		topics[name] = topic
	}
	return topics, err
}

// OffsetAt returns the first offset whose record's timestamp is at least the one
// given, or the topic's end if there is none.
func OffsetAt(ctx context.Context, app *apps.App, topic string, timestamp int64) (offset int64, err error) {
	err = app.RunScript(ctx, findOffsetScript, map[string]any{"topic": topic, "timestamp": timestamp}, &offset)
	return offset, err
}

// Trim drops a page from each topic that is too old or too large, and
// reports whether there may be more.
func Trim(ctx context.Context, app *apps.App, maxAge time.Duration, maxBytes int64) (more bool, err error) {
	topics, err := List(ctx, app)
	for name, topic := range topics {
		tooOld := topic.Oldest != 0 && time.Since(time.UnixMilli(topic.Oldest)) > maxAge // the script has the last word
		if err == nil && (tooOld || topic.Bytes > maxBytes) {
			var dropped bool
			err = app.RunScript(ctx, trimTopicScript, map[string]any{"topic": name, "max_age": maxAge.Milliseconds(), "max_bytes": maxBytes}, &dropped)
			more = more || dropped
		}
	}
	return more, err
}
