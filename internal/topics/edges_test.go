package topics_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/backup"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/pull"
	"github.com/duepost/duepost/internal/testkit/fixture"
	"github.com/duepost/duepost/internal/topics"
)

func appendTo(f *fixture.Fixture, topic string, values ...string) {
	records := make([]topics.Record, len(values))
	for i, value := range values {
		records[i] = topics.Record{Position: topics.Position{Topic: topic}, Value: value}
	}
	require.NoError(f.T, topics.Produce(f.T.Context(), fixture.Caller(f.App), records))
}

func consumeFrom(f *fixture.Fixture, topic, reset string, wait time.Duration) error {
	settings := topics.ConsumerSettings{Reset: reset, Session: 60_000}
	return topics.Consume(f.T.Context(), f.App, topics.Consumer{"g", "i"}, settings, []string{topic}, wait, func([]topics.Record) error { return nil })
}

func TestLargeRecordsNeitherShrinkLaterPagesNorSwellAReply(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	appendTo(f, "t", strings.Repeat("x", 1<<20))
	appendTo(f, "t", slices.Repeat([]string{"small"}, 600)...)

	assert.Len(t, must(topics.Fetch(t.Context(), f.App, []topics.Position{{Topic: "t", Offset: 1}}, 0)), 500)
	assert.Len(t, must(topics.Fetch(t.Context(), f.App, slices.Repeat([]topics.Position{{Topic: "t"}}, 100), 0)), 4)
}

func TestAnImportRefusesToMixTwoTopics(t *testing.T) {
	t.Parallel()
	source, other := fixture.New(t), fixture.New(t)
	appendTo(source, "t", "a0", "a1", "a2")
	appendTo(other, "t", "b0")
	var items []*backup.Item
	require.NoError(t, backup.ExportApp(t.Context(), source.App, func(item *backup.Item) error { items = append(items, item); return nil }))
	all := func(yield func(*backup.Item, error) bool) {
		_ = slices.ContainsFunc(items, func(item *backup.Item) bool { return !yield(item, nil) })
	}

	assert.NoError(t, backup.ImportApp(t.Context(), source.App, all))
	assert.ErrorContains(t, backup.ImportApp(t.Context(), other.App, all), "topic t already holds other records")
	assert.Len(t, must(topics.Fetch(t.Context(), other.App, []topics.Position{{Topic: "t"}}, 0)), 1)
}

func TestAnImportCreatesNoTopicThatWasOnlyAwaited(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	require.NoError(t, consumeFrom(f, "later", "latest", 0))

	restored := f.CopyOf(nil)

	assert.Empty(t, must(topics.List(t.Context(), restored.App)))
	assert.Zero(t, must(topics.Committed(t.Context(), restored.App, "g", "later")))
}

func TestARefusedOrRemovedInstanceStaysGone(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	require.ErrorIs(t, consumeFrom(f, "t", "none", 0), topics.ErrConflict)
	require.Empty(t, must(topics.Consumers(t.Context(), f.App)))

	polled := make(chan error)
	go func() { polled <- consumeFrom(f, "t", "earliest", 2*time.Second) }()
	require.Eventually(t, func() bool { return len(must(topics.Consumers(t.Context(), f.App))) == 1 }, time.Minute, time.Millisecond)
	require.NoError(t, topics.RemoveConsumer(t.Context(), fixture.Caller(f.App), topics.Consumer{"g", "i"}))

	require.NoError(t, <-polled)
	assert.Empty(t, must(topics.Consumers(t.Context(), f.App)))
}

func TestAMessageThatWasBeingConsumedIsRestoredAsReady(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	id := f.Add(func(d *message.Draft) { d.URL, d.PullQueue = "", "q" })
	must(pull.Receive(t.Context(), f.App, "q", 1, time.Hour, 0))

	restored := f.CopyOf(nil)
	restored.ClaimAll()

	assert.Equal(t, []string{id}, fixture.IDsOf(must(pull.Receive(t.Context(), restored.App, "q", 1, time.Hour, 0))))
}

func TestACommitProvesThatUnconfirmedRecordsArrived(t *testing.T) {
	t.Parallel()
	f, consumer := fixture.New(t), topics.Consumer{"g", "i"}
	appendTo(f, "t", "a", "b")
	consume := func(send func([]topics.Record) error) error {
		return topics.Consume(t.Context(), f.App, consumer, topics.ConsumerSettings{Reset: "earliest", Session: 60_000}, []string{"t"}, 0, send)
	}
	require.Error(t, consume(func([]topics.Record) error { return assert.AnError }))

	require.NoError(t, topics.Commit(t.Context(), f.App, consumer, []topics.Position{{Topic: "t", Offset: 2}}))

	require.NoError(t, consume(func(records []topics.Record) error {
		assert.Empty(t, records)
		return nil
	}))
}
