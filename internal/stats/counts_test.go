package stats_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/pull"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/stats"
	"github.com/duepost/duepost/internal/testkit/fixture"
)

func TestTheOldestMessageIsFoundWhereverItWaits(t *testing.T) {
	t.Parallel()
	inQueue := func(d *message.Draft) { d.Queue = "paused" }
	for name, place := range map[string]func(*fixture.Fixture) string{
		"ready":     func(f *fixture.Fixture) string { return f.Add() },
		"in flight": func(f *fixture.Fixture) string { f.Add(); return f.ClaimOne().ID },
		"pulled":    func(f *fixture.Fixture) string { return f.Add(func(d *message.Draft) { d.PullQueue = "jobs" }) },
		"held by a consumer": func(f *fixture.Fixture) string {
			f.Add(func(d *message.Draft) { d.PullQueue = "jobs" })
			return must(pull.Receive(f.T.Context(), f.App, "jobs", 1, time.Hour, 0))[0].ID
		},
		"on a timer that has run out": func(f *fixture.Fixture) string {
			return f.Add(fixture.Delayed(time.Millisecond))
		},
		"behind one that left its lane": func(f *fixture.Fixture) string {
			f.PauseQueue("paused", true)
			first, second := f.Add(inQueue), f.Add(inQueue)
			require.Empty(f.T, f.ClaimAll())
			must(queue.Cancel(f.T.Context(), f.App, first))
			return second
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := fixture.New(t)
			f.Add(fixture.Delayed(time.Hour))
			assert.Zero(t, f.Backlog().OldestAge, "a delay does not count")

			created := queue.Query{Count: 1, Filter: message.Filter{MessageIDs: []string{place(f)}, States: []message.State{message.StateCreated}}}
			due := must(history.Events(t.Context(), f.App, created)).Items[0].NextAttempt
			var before time.Time
			for !before.After(due.Add(5 * time.Millisecond)) {
				before = must(queue.NextMillisecond(t.Context(), f.App)).Add(-time.Millisecond)
			}
			age := f.Backlog().OldestAge

			assert.WithinRange(t, due.Add(age), before, must(f.Now(t.Context())))
		})
	}
}

func TestATimeLongPastMakesNoMessageLookLate(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)

	f.Add(func(d *message.Draft) { d.NotBefore = time.Unix(1, 0) })

	assert.Less(t, f.Backlog().OldestAge, time.Hour)
}

func TestADurationIsCountedInTheFirstBucketThatHoldsIt(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	var want stats.Histogram
	for took, bucket := range map[time.Duration]int{
		time.Millisecond: 0, 2 * time.Millisecond: 1, 3 * time.Millisecond: 2, 4 * time.Millisecond: 2, 1025 * time.Millisecond: 11,
		30 * message.Day: len(want.Counts) - 1,
	} {
		f.Add()
		must(queue.Finish(t.Context(), f.App, f.ClaimOne().Lease, &message.Outcome{Verdict: message.Succeeded, Took: took}))
		want.Counts[bucket]++
		want.Sum += took
	}

	counts, _, err := stats.Totals(t.Context(), f.App)

	require.NoError(t, err)
	assert.Equal(t, want, counts.Duration)
}
