package store

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// copyOf exports the app into a new one.
func (f *fixture) copyOf(meanwhile func()) *fixture {
	restored := newFixture(f.t)
	require.True(f.t, must(restored.IsEmpty(f.t.Context())))
	restored.importAll(f.exportAll(meanwhile))
	return restored
}

// exportAll calls meanwhile at the first dead letter, which is after the export's
// moment and before any other message is read.
func (f *fixture) exportAll(meanwhile func()) (packed []string) {
	require.NoError(f.t, f.Export(f.t.Context(), func(item *Item) error {
		if item.Kind() == "dead letters" && meanwhile != nil {
			meanwhile()
			meanwhile = nil
		}
		packed = append(packed, redisx.Encode(item))
		return nil
	}))
	return packed
}

func (f *fixture) importAll(packed []string) {
	require.NoError(f.t, f.Import(f.t.Context(), func(yield func(*Item, error) bool) {
		for _, one := range packed {
			var item Item
			if !yield(&item, redisx.Decode(one, &item)) {
				return
			}
			require.Equal(f.t, redisx.Never, must(f.PromoteTimers(f.t.Context())), "timers ran during the import")
		}
	}))
	must(f.PromoteTimers(f.t.Context()))
}

func (f *fixture) addDeadLetter(changes ...func(*message.Draft)) *message.DeadLetter {
	f.add(changes...)
	f.finish(f.claimOne(), message.GiveUp)
	return must(f.DeadLetters(f.t.Context(), Query{Count: 1})).Items[0]
}

func TestAnExportBringsBackEverythingButTheHistory(t *testing.T) {
	t.Parallel()
	f, ctx, large := newFixture(t), t.Context(), make([]byte, 100_000)
	letter := f.addDeadLetter(withBody(large))
	debounced := func(d *message.Draft) {
		d.Debounce = message.Debounce{Key: "k", Quiet: time.Hour, MaxWait: message.Day}
	}
	waiting := f.add(delayed(time.Hour), withDedup("k"), underFlow(message.Flow{Key: "k", Rate: 1, Period: time.Hour}))
	replaced := f.add(debounced)
	f.putYearly(string(large) + "!")
	f.pauseQueue("q", true)
	require.NoError(t, f.PauseSchedule(ctx, "s"))
	require.NoError(t, f.PinFlow(ctx, message.Flow{Key: "k", Parallelism: 7}))
	require.NoError(t, f.UpdateGroup(ctx, "g", func(g *message.Group) error { g.Add(message.Endpoint{URL: "https://a.test"}); return nil }))

	restored := f.copyOf(nil)

	assert.Equal(t, must(f.Keys(ctx)), must(restored.Keys(ctx)))
	assert.Equal(t, must(f.RedactionKey(ctx)), must(restored.RedactionKey(ctx)))
	assert.Equal(t, must(f.Groups(ctx)), must(restored.Groups(ctx)))
	assert.Equal(t, must(f.Queues(ctx)), must(restored.Queues(ctx)))
	assert.Equal(t, must(f.Flows(ctx, "")), must(restored.Flows(ctx, "")))

	schedule, restoredSchedule := must(f.Schedule(ctx, "s")), must(restored.Schedule(ctx, "s"))
	schedule.Version = restoredSchedule.Version
	assert.Equal(t, schedule, restoredSchedule)
	assert.Len(t, must(restored.Body(ctx, &restoredSchedule.Content)), len(large)+1)

	restoredLetter := must(restored.DeadLetter(ctx, letter.ID))
	assert.Equal(t, letter.Response, restoredLetter.Response)
	assert.Len(t, must(restored.Body(ctx, &restoredLetter.Message.Content)), len(large))

	m, restoredMessage := must(f.Message(ctx, waiting)), must(restored.Message(ctx, waiting))
	m.UpdatedAt = restoredMessage.UpdatedAt
	assert.Equal(t, m, restoredMessage)
	assert.Equal(t, waiting, restored.add(withDedup("k")))
	restored.add(debounced)
	assert.Equal(t, message.Cancelled, restored.phase(replaced))
	assert.Empty(t, restored.claimAll())
}

func TestAnExportIsOfOneMomentThoughWorkGoesOn(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addDeadLetter()
	f.add()
	f.deliverAll()
	queued := f.addMany(300, inQueue("q"))
	first := f.claimOne()

	restored := f.copyOf(func() {
		f.finish(first, message.Succeeded)
		must(f.Finish(t.Context(), f.claimOne().Lease, &message.Outcome{Verdict: message.TryAgain, Wait: time.Hour}))
		f.add(inQueue("q"))
		f.forgetHistory()
	})

	for _, id := range queued {
		claim := restored.claimOne()
		require.Equal(t, id, claim.ID)
		restored.finish(claim, message.Succeeded)
	}
	assert.Empty(t, restored.claimAll())
}

func TestADeadLetterRetriedDuringAnExportIsNotLost(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addMany(redisx.ScriptLimit.Count)
	for _, claim := range f.claimAll() {
		f.finish(claim, message.GiveUp)
	}
	onTheSecondPage := f.addDeadLetter()

	restored := f.copyOf(func() { must(f.RetryDeadLetter(t.Context(), onTheSecondPage, aDraft())) })

	assert.Equal(t, onTheSecondPage.Message.ID, restored.claimOne().ID)
}

func TestAQueuedRetryComesBackWithItsBackoffAndItsTurn(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	ids := f.addMany(2, inQueue("q"))
	must(f.Finish(t.Context(), f.claimOne().Lease, &message.Outcome{Verdict: message.TryAgain, Wait: time.Hour}))

	restored := f.copyOf(nil)

	assert.Empty(t, restored.claimAll())
	require.NoError(t, restored.RunNow(t.Context(), ids[0]))
	assert.Equal(t, ids[0], restored.claimOne().ID)
}
