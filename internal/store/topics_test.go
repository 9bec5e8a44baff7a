package store

import (
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

var fromEarliest = ConsumerSettings{AutoCommit: true, Reset: "earliest", Session: time.Hour.Milliseconds()}

// appendRecords produces count records, all of one size.
func (f *fixture) appendRecords(topic string, count int) []message.Record {
	records := make([]message.Record, count)
	for i := range records {
		records[i] = message.Record{
			Position: message.Position{Topic: topic},
			Key:      "k", Value: fmt.Sprintf("%04d", i), Headers: []message.RecordHeader{{Key: "h", Value: "v"}},
		}
	}
	require.NoError(f.t, f.Produce(f.t.Context(), records))
	return records
}

func (f *fixture) fetchFrom(topic string, offset int64) ([]message.Record, error) {
	return f.Fetch(f.t.Context(), []message.Position{{Topic: topic, Offset: offset}}, 0)
}

// consumeAs reads the topic events in the group g. Sending fails with sendErr.
func (f *fixture) consumeAs(instance string, sendErr error) (offered []message.Record) {
	f.t.Helper()
	err := f.Consume(f.t.Context(), Consumer{"g", instance}, fromEarliest, []string{"events"}, 0, func(records []message.Record) error {
		offered = records
		return sendErr
	})
	require.ErrorIs(f.t, err, sendErr)
	return offered
}

func (f *fixture) trimTopics(maxAge time.Duration, maxBytes int64) {
	for more := true; more; {
		more = must(f.TrimTopics(f.t.Context(), maxAge, maxBytes))
	}
}

func TestRecordsThatWereNotSentAreOfferedAgain(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	records := f.appendRecords("events", 3)

	assert.Equal(t, records, f.consumeAs("a", errors.New("the client has gone")))

	assert.Equal(t, records, f.consumeAs("a", nil))
	assert.Zero(t, must(f.Committed(t.Context(), "g", "events")))
	assert.Empty(t, f.consumeAs("a", nil))
	assert.EqualValues(t, 3, must(f.Committed(t.Context(), "g", "events")))
}

func TestAProduceThatPassesTheLimitOnTopicsStoresNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	records := make([]message.Record, 1000)
	for i := range records {
		records[i].Topic = strconv.Itoa(i)
	}
	require.NoError(t, f.Produce(t.Context(), records))

	records[1].Topic = "one-too-many"
	require.ErrorIs(t, f.Produce(t.Context(), records[:2]), redisx.ErrLimit)

	assert.Len(t, must(f.fetchFrom("0", 0)), 1)
	assert.Len(t, must(f.Topics(t.Context())), 1000)
}

func TestRetentionBySizeDropsOnlyWhatIsOver(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	records, small := f.appendRecords("events", 1000), f.appendRecords("small", 5)

	f.trimTopics(time.Hour, must(f.Topics(t.Context()))["events"].Bytes/10)

	assert.Equal(t, records[900:], must(f.fetchFrom("events", 900)))
	assert.EqualValues(t, 100, f.redis().XLen(t.Context(), f.Key("topic:events")).Val())
	assert.Equal(t, small, must(f.fetchFrom("small", 0)))
	_, err := f.fetchFrom("events", 899)
	assert.ErrorIs(t, err, ErrOutOfRange)
}

func TestRetentionByAgeCountsFromTheWriteAndOffsetsGoOn(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	require.NoError(t, f.Produce(t.Context(), []message.Record{{Position: message.Position{Topic: "events"}, Timestamp: 1}}))
	f.trimTopics(time.Hour, 1<<30)
	require.Len(t, must(f.fetchFrom("events", 0)), 1)

	f.trimTopics(-time.Hour, 1<<30)

	assert.Equal(t, Topic{First: 1, Next: 1}, must(f.Topics(t.Context()))["events"])
	assert.EqualValues(t, 1, f.appendRecords("events", 1)[0].Offset)
}

func TestTopicsAndTheirOffsetsSurviveAnExport(t *testing.T) {
	t.Parallel()
	f, ctx := newFixture(t), t.Context()
	f.appendRecords("emptied", 2)
	f.trimTopics(-time.Hour, 0)
	records := f.appendRecords("events", 1000)
	f.trimTopics(time.Hour, must(f.Topics(ctx))["events"].Bytes*6/10)
	require.NoError(t, f.Commit(ctx, Consumer{"g", "a"}, []message.Position{{Topic: "events", Offset: 900}, {Topic: "awaited"}}))

	restored := f.copyOf(nil)

	assert.Equal(t, records[400:900], must(restored.fetchFrom("events", 400)))
	assert.Equal(t, records[900:], restored.consumeAs("b", nil))
	assert.Zero(t, must(restored.Committed(ctx, "g", "awaited")))
	assert.EqualValues(t, 1000, restored.appendRecords("events", 1)[0].Offset)
	assert.EqualValues(t, 2, restored.appendRecords("emptied", 1)[0].Offset)
	_, err := restored.fetchFrom("events", 399)
	assert.ErrorIs(t, err, ErrOutOfRange)
}
