package store

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/message"
)

// importedTwice exports the app into a new one, and checks that a second import adds nothing.
func (f *fixture) importedTwice() *fixture {
	export, restored := f.exportAll(nil), newFixture(f.t)
	restored.importAll(export)
	size := must(restored.Size(f.t.Context()))
	restored.importAll(export)
	require.Equal(f.t, size, must(restored.Size(f.t.Context())))
	require.Equal(f.t, f.keysOfRuns(RunQuery{}), restored.keysOfRuns(RunQuery{}))
	return restored
}

// awaitClaims waits for an import's deliveries, whose timers are a millisecond away.
func (f *fixture) awaitClaims(count int) (claims []Claim) {
	require.Eventually(f.t, func() bool {
		must(f.PromoteTimers(f.t.Context()))
		claims = append(claims, f.claimAll()...)
		return len(claims) >= count
	}, time.Minute, time.Millisecond)
	require.Len(f.t, claims, count)
	return claims
}

// requireDelivers expects one delivery, of a run's last entry, which it returns.
func (f *fixture) requireDelivers(key string) message.Entry {
	f.t.Helper()
	claim, entries := f.awaitClaims(1)[0], f.runAt(key).Entries
	require.Equal(f.t, entries[len(entries)-1].MessageID, claim.ID)
	f.finish(claim, message.Succeeded)
	return entries[len(entries)-1]
}

func TestAnImportedRunSleepsOn(t *testing.T) {
	t.Parallel()
	f, sleep := newFixture(t), aStep(1, smallData)
	sleep.Delay = time.Hour
	key := f.startRun("id", sleep)

	restored := f.importedTwice()

	entries := restored.runAt(key).Entries
	assert.Equal(t, largeData, restored.dataOf(entries[0]))
	assert.Equal(t, f.runAt(key).Entries[1].Due, must(restored.Message(t.Context(), entries[1].MessageID)).NotBefore.UnixMilli())
	require.NoError(t, restored.RunNow(t.Context(), entries[1].MessageID))
	restored.requireDelivers(key)
	assert.True(t, must(restored.SubmitSteps(t.Context(), "id", sleep))[0].Deduplicated)
	restored.requireRunsLeaveNothing()
}

func TestAnImportedRunKeepsItsWaitItsEventsAndItsWebhook(t *testing.T) {
	t.Parallel()
	f, ctx, webhook := newFixture(t), t.Context(), aStep(1, smallData)
	webhook.Hook = "hook"
	key := f.startRun("id", webhook, aWait(2, "approval"))
	must(f.NotifyRun(ctx, "id", "hook", largeData))

	restored := f.importedTwice()

	restored.requireDelivers(key)
	assert.Equal(t, []string{"id/hook"}, restored.runAt(key).Hooks)
	deadline, waiters := f.runAt(key).Reserved[0].Due, must(restored.Waiters(ctx, "approval"))
	require.Len(t, waiters, 1)
	assert.Equal(t, deadline, waiters[0].Deadline)
	assert.Equal(t, deadline, must(restored.Message(ctx, waiters[0].MessageID)).NotBefore.UnixMilli())

	must(restored.Notify(ctx, "approval", smallData))
	assert.Equal(t, smallData, restored.dataOf(restored.requireDelivers(key)))
	must(restored.SubmitSteps(ctx, "id", aWait(3, "hook")))
	assert.Equal(t, largeData, restored.dataOf(restored.requireDelivers(key)))
	restored.requireRunsLeaveNothing()
}

func TestAnImportedRunMakesItsOpenCallAgain(t *testing.T) {
	t.Parallel()
	f, call := newFixture(t), &StepDraft{Entry: message.Entry{Step: 1}, Call: aDraft()}
	key := f.startRun("id", call)
	require.Equal(t, message.ThirdPartyCall, f.claimOne().Run.Role)

	restored := f.importedTwice()

	assert.Zero(t, restored.requireDelivers(key).Step)
	assert.Zero(t, restored.runAt(key).Highest, "or the delivery would count as answered")
	require.False(t, must(restored.SubmitSteps(t.Context(), "id", call))[0].Deduplicated)
	restored.finishInRun(restored.claimOne(), message.Outcome{Verdict: message.Succeeded}, largeData)
	assert.Equal(t, largeData, restored.dataOf(restored.requireDelivers(key)))
	restored.requireRunsLeaveNothing()
}

func TestAnImportedParentHearsFromItsChild(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	parent := f.startRun("parent", anInvocation(1, aRun("child", smallData)))

	restored := f.importedTwice()

	for _, claim := range restored.awaitClaims(2) {
		restored.finish(claim, message.Succeeded)
	}
	require.NoError(t, restored.CompleteRun(t.Context(), "child", largeData))
	assert.Equal(t, largeData, restored.dataOf(restored.requireDelivers(parent)))
	restored.requireRunsLeaveNothing()
}

func TestAnImportedFailureCanBeResumed(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	key := f.failRun("id")

	restored := f.importedTwice()

	failed := restored.runAt(key)
	assert.Equal(t, f.runAt(key), failed)
	must(restored.ReplaceRun(t.Context(), restored.lastDeadLetter().ID, resumed("again", failed)))
	restored.forgetHistory()
	assert.Equal(t, largeData, restored.dataOf(restored.requireDelivers(must(restored.LiveRun(t.Context(), "again")).Key)))
	restored.requireRunsLeaveNothing()
}

func TestAnImportedFailureLeavesALiveRunItsID(t *testing.T) {
	t.Parallel()
	source, f := newFixture(t), newFixture(t)
	live, failed := f.startRun("id"), source.failRun("id")

	f.importAll(source.exportAll(nil))

	assert.Equal(t, []string{live, failed}, f.keysOfRuns(RunQuery{IDs: []string{"id"}}))
	f.requireRunsLeaveNothing()
}

func TestARunIsImportedBesideAMessageThatOutlivedIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	key := f.startRun("id", aStep(1, smallData))
	open, export := f.claimOne(), f.exportAll(nil)
	must(f.CancelRun(t.Context(), key))
	f.forgetHistory()
	f.finish(open, message.Succeeded)

	f.importAll(export)
	f.forgetHistory()

	f.requireDelivers(key)
	f.requireRunsLeaveNothing()
}
