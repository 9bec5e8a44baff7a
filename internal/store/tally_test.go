package store

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/message"
)

func TestTheOldestMessageIsFoundWhereverItWaits(t *testing.T) {
	t.Parallel()
	inQueue := func(d *message.Draft) { d.Queue = "paused" }
	for name, place := range map[string]func(*fixture) string{
		"ready":     func(f *fixture) string { return f.add() },
		"in flight": func(f *fixture) string { f.add(); return f.claimOne().ID },
		"pulled":    func(f *fixture) string { return f.add(func(d *message.Draft) { d.PullQueue = "jobs" }) },
		"held by a consumer": func(f *fixture) string {
			f.add(func(d *message.Draft) { d.PullQueue = "jobs" })
			return must(f.Receive(f.t.Context(), "jobs", 1, time.Hour, 0))[0].ID
		},
		"on a timer that has run out": func(f *fixture) string {
			return f.add(delayed(time.Millisecond))
		},
		"behind one that left its lane": func(f *fixture) string {
			f.pauseQueue("paused", true)
			first, second := f.add(inQueue), f.add(inQueue)
			require.Empty(f.t, f.claimAll())
			must(f.Cancel(f.t.Context(), first))
			return second
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.add(delayed(time.Hour))
			assert.Zero(t, f.backlog().OldestAge, "a delay does not count")

			created := Query{Count: 1, Filter: message.Filter{MessageIDs: []string{place(f)}, States: []message.State{message.StateCreated}}}
			due := must(f.Events(t.Context(), created)).Items[0].NextAttempt
			var before time.Time
			for !before.After(due.Add(5 * time.Millisecond)) {
				before = must(f.nextMillisecond(t.Context())).Add(-time.Millisecond)
			}
			age := f.backlog().OldestAge

			assert.WithinRange(t, due.Add(age), before, must(f.Now(t.Context())))
		})
	}
}

func TestATimeLongPastMakesNoMessageLookLate(t *testing.T) {
	t.Parallel()
	f := newFixture(t)

	f.add(func(d *message.Draft) { d.NotBefore = time.Unix(1, 0) })

	assert.Less(t, f.backlog().OldestAge, time.Hour)
}

func TestADurationIsCountedInTheFirstBucketThatHoldsIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	var want Histogram
	for took, bucket := range map[time.Duration]int{
		time.Millisecond: 0, 2 * time.Millisecond: 1, 3 * time.Millisecond: 2, 4 * time.Millisecond: 2, 1025 * time.Millisecond: 11,
		30 * message.Day: len(want.Counts) - 1,
	} {
		f.add()
		must(f.Finish(t.Context(), f.claimOne().Lease, &message.Outcome{Verdict: message.Succeeded, Took: took}))
		want.Counts[bucket]++
		want.Sum += took
	}

	tally, _, err := f.Totals(t.Context())

	require.NoError(t, err)
	assert.Equal(t, want, tally.Duration)
}
