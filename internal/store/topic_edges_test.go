package store

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/message"
)

func (f *fixture) appendTo(topic string, values ...string) {
	records := make([]message.Record, len(values))
	for i, value := range values {
		records[i] = message.Record{Position: message.Position{Topic: topic}, Value: value}
	}
	require.NoError(f.t, f.Produce(f.t.Context(), records))
}

func (f *fixture) consumeFrom(topic, reset string, wait time.Duration) error {
	settings := ConsumerSettings{Reset: reset, Session: 60_000}
	return f.Consume(f.t.Context(), Consumer{"g", "i"}, settings, []string{topic}, wait, func([]message.Record) error { return nil })
}

func TestLargeRecordsNeitherShrinkLaterPagesNorSwellAReply(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.appendTo("t", strings.Repeat("x", 1<<20))
	f.appendTo("t", slices.Repeat([]string{"small"}, 600)...)

	assert.Len(t, must(f.Fetch(t.Context(), []message.Position{{Topic: "t", Offset: 1}}, 0)), 500)
	assert.Len(t, must(f.Fetch(t.Context(), slices.Repeat([]message.Position{{Topic: "t"}}, 100), 0)), 4)
}

func TestAnImportRefusesToMixTwoTopics(t *testing.T) {
	t.Parallel()
	source, other := newFixture(t), newFixture(t)
	source.appendTo("t", "a0", "a1", "a2")
	other.appendTo("t", "b0")
	var items []*Item
	require.NoError(t, source.Export(t.Context(), func(item *Item) error { items = append(items, item); return nil }))
	all := func(yield func(*Item, error) bool) {
		_ = slices.ContainsFunc(items, func(item *Item) bool { return !yield(item, nil) })
	}

	assert.NoError(t, source.Import(t.Context(), all))
	assert.ErrorContains(t, other.Import(t.Context(), all), "topic t already holds other records")
	assert.Len(t, must(other.Fetch(t.Context(), []message.Position{{Topic: "t"}}, 0)), 1)
}

func TestAnImportCreatesNoTopicThatWasOnlyAwaited(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	require.NoError(t, f.consumeFrom("later", "latest", 0))

	restored := f.copyOf(nil)

	assert.Empty(t, must(restored.Topics(t.Context())))
	assert.Zero(t, must(restored.Committed(t.Context(), "g", "later")))
}

func TestARefusedOrRemovedInstanceStaysGone(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	require.ErrorIs(t, f.consumeFrom("t", "none", 0), ErrConflict)
	require.Empty(t, must(f.Consumers(t.Context())))

	polled := make(chan error)
	go func() { polled <- f.consumeFrom("t", "earliest", 2*takeoverPoll) }()
	require.Eventually(t, func() bool { return len(must(f.Consumers(t.Context()))) == 1 }, time.Minute, time.Millisecond)
	require.NoError(t, f.RemoveConsumer(t.Context(), Consumer{"g", "i"}))

	require.NoError(t, <-polled)
	assert.Empty(t, must(f.Consumers(t.Context())))
}

func TestAMessageThatWasBeingConsumedIsRestoredAsReady(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	id := f.add(func(d *message.Draft) { d.URL, d.PullQueue = "", "q" })
	must(f.Receive(t.Context(), "q", 1, time.Hour, 0))

	restored := f.copyOf(nil)
	restored.claimAll()

	assert.Equal(t, []string{id}, idsOf(must(restored.Receive(t.Context(), "q", 1, time.Hour, 0))))
}

func TestACommitProvesThatUnconfirmedRecordsArrived(t *testing.T) {
	t.Parallel()
	f, consumer := newFixture(t), Consumer{"g", "i"}
	f.appendTo("t", "a", "b")
	consume := func(send func([]message.Record) error) error {
		return f.Consume(t.Context(), consumer, ConsumerSettings{Reset: "earliest", Session: 60_000}, []string{"t"}, 0, send)
	}
	require.Error(t, consume(func([]message.Record) error { return assert.AnError }))

	require.NoError(t, f.Commit(t.Context(), consumer, []message.Position{{Topic: "t", Offset: 2}}))

	require.NoError(t, consume(func(records []message.Record) error {
		assert.Empty(t, records)
		return nil
	}))
}
