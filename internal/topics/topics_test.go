package topics_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/testkit/fixture"
	"github.com/duepost/duepost/internal/topics"
)

var fromEarliest = topics.ConsumerSettings{AutoCommit: true, Reset: "earliest", Session: time.Hour.Milliseconds()}

// appendRecords produces count records, all of one size.
func appendRecords(f *fixture.Fixture, topic string, count int) []topics.Record {
	records := make([]topics.Record, count)
	for i := range records {
		records[i] = topics.Record{
			Position: topics.Position{Topic: topic},
			Key:      "k", Value: fmt.Sprintf("%04d", i), Headers: []topics.RecordHeader{{Key: "h", Value: "v"}},
		}
	}
	require.NoError(f.T, topics.Produce(f.T.Context(), fixture.Caller(f.App), records))
	return records
}

func fetchFrom(f *fixture.Fixture, topic string, offset int64) ([]topics.Record, error) {
	return topics.Fetch(f.T.Context(), f.App, []topics.Position{{Topic: topic, Offset: offset}}, 0)
}

// consumeAs reads the topic events in the group g. Sending fails with sendErr.
func consumeAs(f *fixture.Fixture, instance string, sendErr error) (offered []topics.Record) {
	f.T.Helper()
	err := topics.Consume(f.T.Context(), f.App, topics.Consumer{"g", instance}, fromEarliest, []string{"events"}, 0, func(records []topics.Record) error {
		offered = records
		return sendErr
	})
	require.ErrorIs(f.T, err, sendErr)
	return offered
}

func trimTopics(f *fixture.Fixture, maxAge time.Duration, maxBytes int64) {
	for more := true; more; {
		more = must(topics.Trim(f.T.Context(), f.App, maxAge, maxBytes))
	}
}

func TestRecordsThatWereNotSentAreOfferedAgain(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	records := appendRecords(f, "events", 3)

	assert.Equal(t, records, consumeAs(f, "a", errors.New("the client has gone")))

	assert.Equal(t, records, consumeAs(f, "a", nil))
	assert.Zero(t, must(topics.Committed(t.Context(), f.App, "g", "events")))
	assert.Empty(t, consumeAs(f, "a", nil))
	assert.EqualValues(t, 3, must(topics.Committed(t.Context(), f.App, "g", "events")))
}

func TestOneProduceMayMixTopicsAndTimestamps(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	random := rand.New(rand.NewPCG(1, 2))
	given := make([]topics.Record, 400)
	for i := range given {
		given[i].Topic, given[i].Value = strconv.Itoa(random.IntN(2)), strconv.Itoa(i)
		given[i].Timestamp = []int64{0, 0, 5, topics.MaxTimestamp - 1}[random.IntN(4)]
	}
	stored, before := slices.Clone(given), must(f.App.Now(t.Context())).UnixMilli()

	require.NoError(t, topics.Produce(t.Context(), fixture.Caller(f.App), stored))

	after, byTopic := must(f.App.Now(t.Context())).UnixMilli(), map[string][]topics.Record{}
	for i, want := range given {
		want.Offset = int64(len(byTopic[want.Topic]))
		want.Timestamp = cmp.Or(want.Timestamp, min(max(stored[i].Timestamp, before), after))
		require.Equal(t, want, stored[i])
		byTopic[want.Topic] = append(byTopic[want.Topic], want)
	}
	both := must(topics.Fetch(t.Context(), f.App, []topics.Position{{Topic: "0"}, {Topic: "empty"}, {Topic: "1", Offset: 100}}, 0))
	assert.Equal(t, slices.Concat(byTopic["0"][:167], byTopic["1"][100:]), both, "each of three topics gets a third of 500")
	for topic, want := range byTopic {
		assert.Equal(t, want, must(fetchFrom(f, topic, 0)))
	}
}

func TestAProduceThatPassesTheLimitOnTopicsStoresNothing(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	records := make([]topics.Record, 1000)
	for i := range records {
		records[i].Topic = strconv.Itoa(i)
	}
	require.NoError(t, topics.Produce(t.Context(), fixture.Caller(f.App), records))

	records[1].Topic = "one-too-many"
	require.ErrorIs(t, topics.Produce(t.Context(), fixture.Caller(f.App), records[:2]), redisx.ErrLimit)

	assert.Len(t, must(fetchFrom(f, "0", 0)), 1)
	assert.Len(t, must(topics.List(t.Context(), f.App)), 1000)
}

func TestADamagedTopicFailsAProduceWholeAndStopsNoOther(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	require.NoError(t, f.Redis().Set(t.Context(), f.Key("topic:damaged"), "no stream", 0).Err())

	both := []topics.Record{{Position: topics.Position{Topic: "events"}}, {Position: topics.Position{Topic: "damaged"}}}
	require.ErrorContains(t, topics.Produce(t.Context(), fixture.Caller(f.App), both), "WRONGTYPE")

	records := appendRecords(f, "events", 2)
	assert.Equal(t, records, must(fetchFrom(f, "events", 0)))
}

func TestRetentionBySizeDropsOnlyWhatIsOver(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	records, small := appendRecords(f, "events", 1000), appendRecords(f, "small", 5)

	trimTopics(f, time.Hour, must(topics.List(t.Context(), f.App))["events"].Bytes/10)

	assert.Equal(t, records[900:], must(fetchFrom(f, "events", 900)))
	assert.EqualValues(t, 100, f.Redis().XLen(t.Context(), f.Key("topic:events")).Val())
	assert.Equal(t, small, must(fetchFrom(f, "small", 0)))
	_, err := fetchFrom(f, "events", 899)
	assert.ErrorIs(t, err, topics.ErrOutOfRange)
}

func TestRetentionByAgeCountsFromTheWriteAndOffsetsGoOn(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	require.NoError(t, topics.Produce(t.Context(), fixture.Caller(f.App), []topics.Record{{Position: topics.Position{Topic: "events"}, Timestamp: 1}}))
	trimTopics(f, time.Hour, 1<<30)
	require.Len(t, must(fetchFrom(f, "events", 0)), 1)

	trimTopics(f, -time.Hour, 1<<30)

	assert.Equal(t, topics.Topic{First: 1, Next: 1}, must(topics.List(t.Context(), f.App))["events"])
	assert.EqualValues(t, 1, appendRecords(f, "events", 1)[0].Offset)
}

func TestTopicsAndTheirOffsetsSurviveAnExport(t *testing.T) {
	t.Parallel()
	f, ctx := fixture.New(t), t.Context()
	appendRecords(f, "emptied", 2)
	trimTopics(f, -time.Hour, 0)
	records := appendRecords(f, "events", 1000)
	trimTopics(f, time.Hour, must(topics.List(ctx, f.App))["events"].Bytes*6/10)
	require.NoError(t, topics.Commit(ctx, f.App, topics.Consumer{"g", "a"}, []topics.Position{{Topic: "events", Offset: 900}, {Topic: "awaited"}}))

	restored := f.CopyOf(nil)

	assert.Equal(t, records[400:900], must(fetchFrom(restored, "events", 400)))
	assert.Equal(t, records[900:], consumeAs(restored, "b", nil))
	assert.Zero(t, must(topics.Committed(ctx, restored.App, "g", "awaited")))
	assert.EqualValues(t, 1000, appendRecords(restored, "events", 1)[0].Offset)
	assert.EqualValues(t, 2, appendRecords(restored, "emptied", 1)[0].Offset)
	_, err := fetchFrom(restored, "events", 399)
	assert.ErrorIs(t, err, topics.ErrOutOfRange)
}
