package workflow_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/backup"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/testkit/fixture"
	"github.com/duepost/duepost/workflow"
)

// importedTwice exports the app into a new one, and checks that a second import adds nothing.
func importedTwice(f *fixture.Fixture) *fixture.Fixture {
	export, restored := f.ExportAll(nil), fixture.New(f.T)
	restored.ImportAll(export)
	size := must(backup.AppSize(f.T.Context(), restored.App))
	restored.ImportAll(export)
	require.Equal(f.T, size, must(backup.AppSize(f.T.Context(), restored.App)))
	require.Equal(f.T, keysOfRuns(f, workflow.Query{}), keysOfRuns(restored, workflow.Query{}))
	return restored
}

// awaitClaims waits for an import's deliveries, whose timers are a millisecond away.
func awaitClaims(f *fixture.Fixture, count int) (claims []queue.Claim) {
	require.Eventually(f.T, func() bool {
		must(queue.PromoteTimers(f.T.Context(), f.App))
		claims = append(claims, f.ClaimAll()...)
		return len(claims) >= count
	}, time.Minute, time.Millisecond)
	require.Len(f.T, claims, count)
	return claims
}

// requireDelivers expects one delivery, of a run's last entry, which it returns.
func requireDelivers(f *fixture.Fixture, key string) workflow.Entry {
	f.T.Helper()
	claim, entries := awaitClaims(f, 1)[0], runAt(f, key).Entries
	require.Equal(f.T, entries[len(entries)-1].MessageID, claim.ID)
	f.End(claim, message.Succeeded)
	return entries[len(entries)-1]
}

func TestAnImportedRunSleepsOn(t *testing.T) {
	t.Parallel()
	f, sleep := fixture.New(t), aStep(1, smallData)
	sleep.Delay = time.Hour
	key := startRun(f, "id", sleep)

	restored := importedTwice(f)

	entries := runAt(restored, key).Entries
	assert.Equal(t, largeData, dataOf(restored, entries[0]))
	assert.Equal(t, runAt(f, key).Entries[1].Due, must(queue.Get(t.Context(), restored.App, entries[1].MessageID)).NotBefore.UnixMilli())
	require.NoError(t, queue.RunNow(t.Context(), restored.App, entries[1].MessageID))
	requireDelivers(restored, key)
	assert.True(t, must(workflow.SubmitSteps(t.Context(), restored.App, "id", sleep))[0].Deduplicated)
	requireRunsLeaveNothing(restored)
}

func TestAnImportedRunKeepsItsWaitItsEventsAndItsWebhook(t *testing.T) {
	t.Parallel()
	f, ctx, webhook := fixture.New(t), t.Context(), aStep(1, smallData)
	webhook.Hook = "hook"
	key := startRun(f, "id", webhook, aWait(2, "approval"))
	must(workflow.NotifyRun(ctx, f.App, "id", "hook", largeData))

	restored := importedTwice(f)

	requireDelivers(restored, key)
	assert.Equal(t, []string{"id/hook"}, runAt(restored, key).Hooks)
	deadline, waiters := runAt(f, key).Reserved[0].Due, must(workflow.Waiters(ctx, restored.App, "approval"))
	require.Len(t, waiters, 1)
	assert.Equal(t, deadline, waiters[0].Deadline)
	assert.Equal(t, deadline, must(queue.Get(ctx, restored.App, waiters[0].MessageID)).NotBefore.UnixMilli())

	must(workflow.Notify(ctx, restored.App, "approval", smallData))
	assert.Equal(t, smallData, dataOf(restored, requireDelivers(restored, key)))
	must(workflow.SubmitSteps(ctx, restored.App, "id", aWait(3, "hook")))
	assert.Equal(t, largeData, dataOf(restored, requireDelivers(restored, key)))
	requireRunsLeaveNothing(restored)
}

func TestAnImportedRunMakesItsOpenCallAgain(t *testing.T) {
	t.Parallel()
	f, call := fixture.New(t), &workflow.StepDraft{Entry: workflow.Entry{Step: 1}, Call: fixture.Draft()}
	key := startRun(f, "id", call)
	require.Equal(t, message.ThirdPartyCall, f.ClaimOne().Run.Role)

	restored := importedTwice(f)

	assert.Zero(t, requireDelivers(restored, key).Step)
	assert.Zero(t, runAt(restored, key).Highest, "or the delivery would count as answered")
	require.False(t, must(workflow.SubmitSteps(t.Context(), restored.App, "id", call))[0].Deduplicated)
	finishInRun(restored, restored.ClaimOne(), message.Outcome{Verdict: message.Succeeded}, largeData)
	assert.Equal(t, largeData, dataOf(restored, requireDelivers(restored, key)))
	requireRunsLeaveNothing(restored)
}

func TestAnImportedParentHearsFromItsChild(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	parent := startRun(f, "parent", anInvocation(1, aRun("child", smallData)))

	restored := importedTwice(f)

	for _, claim := range awaitClaims(restored, 2) {
		restored.End(claim, message.Succeeded)
	}
	require.NoError(t, workflow.Complete(t.Context(), restored.App, "child", largeData))
	assert.Equal(t, largeData, dataOf(restored, requireDelivers(restored, parent)))
	requireRunsLeaveNothing(restored)
}

func TestAnImportedFailureCanBeResumed(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	key := failRun(f, "id")

	restored := importedTwice(f)

	failed := runAt(restored, key)
	assert.Equal(t, runAt(f, key), failed)
	must(workflow.Replace(t.Context(), restored.App, lastDeadLetter(restored).ID, resumed("again", failed)))
	restored.ForgetHistory()
	assert.Equal(t, largeData, dataOf(restored, requireDelivers(restored, must(workflow.Live(t.Context(), restored.App, "again")).Key)))
	requireRunsLeaveNothing(restored)
}

func TestAnImportedFailureLeavesALiveRunItsID(t *testing.T) {
	t.Parallel()
	source, f := fixture.New(t), fixture.New(t)
	live, failed := startRun(f, "id"), failRun(source, "id")

	f.ImportAll(source.ExportAll(nil))

	assert.Equal(t, []string{live, failed}, keysOfRuns(f, workflow.Query{IDs: []string{"id"}}))
	requireRunsLeaveNothing(f)
}

func TestARunIsImportedBesideAMessageThatOutlivedIt(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	key := startRun(f, "id", aStep(1, smallData))
	open, export := f.ClaimOne(), f.ExportAll(nil)
	must(workflow.Cancel(t.Context(), f.App, key))
	f.ForgetHistory()
	f.End(open, message.Succeeded)

	f.ImportAll(export)
	f.ForgetHistory()

	requireDelivers(f, key)
	requireRunsLeaveNothing(f)
}
