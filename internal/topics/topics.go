package topics

import (
	"cmp"
	"context"
	"fmt"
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

type producedRecord struct {
	Topic     string `msgpack:"topic"`
	Record    string `msgpack:"record,omitempty"`
	Timestamp int64  `msgpack:"timestamp,omitempty"`
	Offset    *int64 `msgpack:"offset,omitempty"`
}

// Produce appends all the records or none, and fills in their offsets and
// timestamps. Topics share the memory that durable keys have.
func Produce(ctx context.Context, caller *apps.Caller, records []Record) error {
	if err := caller.Require(auth.Queues); err != nil {
		return err
	}
	for i := range records {
		if err := records[i].check(); err != nil {
			return fmt.Errorf("record %d: %w", i, err)
		}
	}
	app := caller.App
	if len(records) == 0 {
		return nil
	}
	input, bytes := make([]producedRecord, len(records)), 0
	for i := range records {
		input[i] = producedRecord{Topic: records[i].Topic, Record: redisx.Encode(&records[i]), Timestamp: records[i].Timestamp}
		bytes += len(input[i].Record)
	}
	done, err := app.Admit(ctx, len(records), func() int { return bytes + len(records)*recordOverheadBytes })
	defer done()
	if err := cmp.Or(err, app.ValuesBlocked()); err != nil {
		return err
	}
	app.NoteWrite(bytes)
	receipts, err := produce(ctx, app, input)
	for i, receipt := range receipts {
		records[i].Offset, records[i].Timestamp = receipt[0], receipt[1]
	}
	return err
}

func produce(ctx context.Context, app *apps.App, records []producedRecord) ([][2]int64, error) {
	var result struct {
		Receipts  [][2]int64       `msgpack:"receipts"`
		Rejection redisx.Rejection `msgpack:"rejection"`
		Topic     string           `msgpack:"topic"`
	}
	if err := app.RunScript(ctx, produceScript, records, &result); err != nil {
		return nil, err
	}
	if result.Rejection == "topic-differs" {
		return nil, fmt.Errorf("topic %s already holds other records than the export's, and the two cannot be merged", result.Topic)
	}
	return result.Receipts, reasons.Err(result.Rejection)
}

// topicResult is what the scripts that read topics or commit offsets answer.
type topicResult struct {
	Records []struct {
		Topic             string
		Offset, Timestamp int64
		Record            string
	} `msgpack:"records"`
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
	records = make([]Record, len(result.Records))
	for i, stored := range result.Records {
		if err := redisx.Decode(stored.Record, &records[i]); err != nil {
			return nil, false, err
		}
		records[i].Topic, records[i].Offset, records[i].Timestamp = stored.Topic, stored.Offset, stored.Timestamp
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
