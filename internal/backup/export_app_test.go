package backup_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/backup"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/groups"
	"github.com/duepost/duepost/internal/lanes"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/schedules"
	"github.com/duepost/duepost/internal/testkit/fixture"
)

func addDeadLetter(f *fixture.Fixture, changes ...func(*message.Draft)) *message.DeadLetter {
	f.Add(changes...)
	f.End(f.ClaimOne(), message.GiveUp)
	return must(deadletters.List(f.T.Context(), f.App, queue.Query{Count: 1})).Items[0]
}

func TestAnExportBringsBackEverythingButTheHistory(t *testing.T) {
	t.Parallel()
	f, ctx, large := fixture.New(t), t.Context(), make([]byte, 100_000)
	letter := addDeadLetter(f, fixture.WithBody(large))
	debounced := func(d *message.Draft) {
		d.Debounce = message.Debounce{Key: "k", Quiet: time.Hour, MaxWait: message.Day}
	}
	waiting := f.Add(fixture.Delayed(time.Hour), fixture.WithDedup("k"), fixture.UnderFlow(message.Flow{Key: "k", Rate: 1, Period: time.Hour}))
	replaced := f.Add(debounced)
	f.PutYearly(string(large) + "!")
	f.PauseQueue("q", true)
	require.NoError(t, schedules.Pause(ctx, fixture.Caller(f.App), "s"))
	require.NoError(t, lanes.PinFlow(ctx, fixture.Caller(f.App), message.Flow{Key: "k", Parallelism: 7}))
	require.NoError(t, groups.Update(ctx, f.App, "g", func(g *groups.Group) error { g.Add(groups.Endpoint{URL: "https://a.test"}); return nil }))

	restored := f.CopyOf(nil)

	assert.Equal(t, must(f.Keys(ctx)), must(restored.Keys(ctx)))
	assert.Equal(t, must(f.RedactionKey(ctx)), must(restored.RedactionKey(ctx)))
	assert.Equal(t, must(groups.List(ctx, f.App)), must(groups.List(ctx, restored.App)))
	assert.Equal(t, must(lanes.ListQueues(ctx, f.App)), must(lanes.ListQueues(ctx, restored.App)))
	assert.Equal(t, must(lanes.ListFlows(ctx, f.App, "")), must(lanes.ListFlows(ctx, restored.App, "")))

	schedule, restoredSchedule := must(schedules.Get(ctx, f.App, "s")), must(schedules.Get(ctx, restored.App, "s"))
	schedule.Version = restoredSchedule.Version
	assert.Equal(t, schedule, restoredSchedule)
	assert.Len(t, must(queue.Body(ctx, restored.App, &restoredSchedule.Content)), len(large)+1)

	restoredLetter := must(deadletters.Get(ctx, restored.App, letter.ID))
	assert.Equal(t, letter.Response, restoredLetter.Response)
	assert.Len(t, must(queue.Body(ctx, restored.App, &restoredLetter.Message.Content)), len(large))

	m, restoredMessage := must(queue.Get(ctx, f.App, waiting)), must(queue.Get(ctx, restored.App, waiting))
	m.UpdatedAt = restoredMessage.UpdatedAt
	assert.Equal(t, m, restoredMessage)
	assert.Equal(t, waiting, restored.Add(fixture.WithDedup("k")))
	restored.Add(debounced)
	assert.Equal(t, message.Cancelled, restored.Phase(replaced))
	assert.Empty(t, restored.ClaimAll())
}

func TestAnExportIsOfOneMomentThoughWorkGoesOn(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	addDeadLetter(f)
	f.Add()
	f.DeliverAll()
	queued := f.AddMany(300, fixture.InQueue("q"))
	first := f.ClaimOne()

	restored := f.CopyOf(func() {
		f.End(first, message.Succeeded)
		must(queue.Finish(t.Context(), f.App, f.ClaimOne().Lease, &message.Outcome{Verdict: message.TryAgain, Wait: time.Hour}))
		f.Add(fixture.InQueue("q"))
		f.ForgetHistory()
	})

	for _, id := range queued {
		claim := restored.ClaimOne()
		require.Equal(t, id, claim.ID)
		restored.End(claim, message.Succeeded)
	}
	assert.Empty(t, restored.ClaimAll())
}

func TestAQueueKeepsItsOrderThoughItsImportIsCutOffAndResumed(t *testing.T) {
	t.Parallel()
	f, restored, cutOff := fixture.New(t), fixture.New(t), errors.New("cut off")
	queued := f.AddMany(redisx.ScriptLimit.Count+50, fixture.InQueue("q"))
	export := f.ExportAll(nil)
	var delivered []string
	deliver := func() {
		for claims := restored.ClaimAll(); len(claims) > 0; claims = restored.ClaimAll() {
			require.Len(t, claims, 1)
			restored.End(claims[0], message.Succeeded)
			delivered = append(delivered, claims[0].ID)
		}
	}

	err := backup.ImportApp(t.Context(), restored.App, func(yield func(*backup.Item, error) bool) {
		for _, packed := range export[:len(export)-1] {
			item := new(backup.Item)
			require.True(t, yield(item, redisx.Decode(packed, item)))
		}
		yield(nil, cutOff)
	})
	require.ErrorIs(t, err, cutOff)
	must(queue.PromoteTimers(t.Context(), restored.App))
	deliver()
	require.Len(t, delivered, redisx.ScriptLimit.Count)
	restored.ImportAll(export)
	deliver()

	assert.Equal(t, queued, delivered)
}

func TestAMergeBringsBackNoKeyThatWasRotatedOut(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	export := f.ExportAll(nil)
	for range 3 {
		rotated := must(f.RotateKeys(t.Context()))
		f.ImportAll(export)
		assert.Equal(t, rotated, must(f.Keys(t.Context())))
	}

	other := fixture.New(t)
	f.ImportAll(other.ExportAll(nil))
	assert.Equal(t, must(other.Keys(t.Context())), must(f.Keys(t.Context())))
}

func TestADeadLetterRetriedDuringAnExportIsNotLost(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.AddMany(redisx.ScriptLimit.Count)
	for _, claim := range f.ClaimAll() {
		f.End(claim, message.GiveUp)
	}
	onTheSecondPage := addDeadLetter(f)

	restored := f.CopyOf(func() {
		must(deadletters.RetryOne(t.Context(), fixture.Caller(f.App), onTheSecondPage.ID, deadletters.RetryOptions{}))
	})

	assert.Equal(t, onTheSecondPage.Message.ID, restored.ClaimOne().ID)
}

func TestAQueuedRetryComesBackWithItsBackoffAndItsTurn(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	ids := f.AddMany(2, fixture.InQueue("q"))
	must(queue.Finish(t.Context(), f.App, f.ClaimOne().Lease, &message.Outcome{Verdict: message.TryAgain, Wait: time.Hour}))

	restored := f.CopyOf(nil)

	assert.Empty(t, restored.ClaimAll())
	require.NoError(t, queue.RunNow(t.Context(), restored.App, ids[0]))
	assert.Equal(t, ids[0], restored.ClaimOne().ID)
}

func TestAQueuedMessageThatWasMovedComesBackAtItsNewTime(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	id := f.Add(fixture.InQueue("q"))
	due := must(queue.Reschedule(t.Context(), f.App, id, time.Time{}, time.Hour))

	restored := f.CopyOf(nil)

	assert.Equal(t, due, must(queue.Get(t.Context(), restored.App, id)).NotBefore)
}
