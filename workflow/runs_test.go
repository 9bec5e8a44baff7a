package workflow_test

import (
	"bytes"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/testkit/fixture"
	"github.com/duepost/duepost/workflow"
)

var (
	smallData = workflow.NewData([]byte("small"))
	largeData = workflow.NewData(bytes.Repeat([]byte("L"), queue.MaxInlineBody+1))
)

func aRun(id string, payload workflow.Data) *workflow.Draft {
	d := &workflow.Draft{ID: id, Entries: []workflow.Entry{{Type: workflow.InitialStep, Data: payload}}, Deliver: []int{0}}
	d.Delivery = fixture.Draft(fixture.WithBody(nil)).Content
	return d
}

func resumed(id string, failed *workflow.Run) *workflow.Draft {
	return &workflow.Draft{ID: id, RunSettings: failed.RunSettings, Entries: failed.Entries, Deliver: workflow.Unanswered(failed.Entries)}
}

func aStep(step int, data workflow.Data) *workflow.StepDraft {
	return &workflow.StepDraft{Entry: workflow.Entry{Step: step, Data: data}}
}

func aWait(step int, event string) *workflow.StepDraft {
	return &workflow.StepDraft{Entry: workflow.Entry{Step: step, Event: event}, Delay: time.Hour}
}

func anInvocation(step int, child *workflow.Draft) *workflow.StepDraft {
	return &workflow.StepDraft{Entry: workflow.Entry{Step: step}, Child: child}
}

// startRun returns the key of a run whose first delivery has submitted steps, and ended.
func startRun(f *fixture.Fixture, id string, steps ...*workflow.StepDraft) string {
	must(workflow.Start(f.T.Context(), f.App, aRun(id, largeData)))
	first := f.ClaimOne()
	if len(steps) > 0 {
		must(workflow.SubmitSteps(f.T.Context(), f.App, id, steps...))
	}
	f.End(first, message.Succeeded)
	return first.Run.Key
}

// failRun returns the key of a run that has failed at its first step.
func failRun(f *fixture.Fixture, id string) string {
	key := startRun(f, id, aStep(1, largeData))
	finishInRun(f, f.ClaimOne(), message.Outcome{Verdict: message.GiveUp}, workflow.Data{})
	return key
}

// finishInRun ends a message's last attempt, and tells its run.
func finishInRun(f *fixture.Fixture, claim queue.Claim, outcome message.Outcome, result workflow.Data) {
	outcome.ForOwner = &workflow.RunUpdate{Link: *claim.Run, Result: result}
	require.True(f.T, must(workflow.Finish(f.T.Context(), f.App, claim.Lease, &outcome)))
}

func runAt(f *fixture.Fixture, key string) *workflow.Run {
	return must(workflow.Get(f.T.Context(), f.App, key))
}

func dataOf(f *fixture.Fixture, entry workflow.Entry) workflow.Data {
	return workflow.NewData(must(workflow.Load(f.T.Context(), f.App, entry.Data)))
}

func keysOfRuns(f *fixture.Fixture, query workflow.Query) (keys []string) {
	query.Count = 1000
	for _, run := range must(workflow.List(f.T.Context(), f.App, query)).Items {
		keys = append(keys, run.Key)
	}
	return keys
}

func lastDeadLetter(f *fixture.Fixture) *message.DeadLetter {
	return must(deadletters.List(f.T.Context(), f.App, queue.Query{Count: 1})).Items[0]
}

// requireRunsLeaveNothing ends every run and message, and forgets them.
func requireRunsLeaveNothing(f *fixture.Fixture) {
	f.T.Helper()
	for _, key := range keysOfRuns(f, workflow.Query{OnlyLive: true}) {
		require.True(f.T, must(workflow.Cancel(f.T.Context(), f.App, key)))
	}
	for _, claim := range f.ClaimAll() {
		f.End(claim, message.Succeeded)
	}
	_, _, err := deadletters.Purge(f.T.Context(), f.App, queue.Query{Count: 1000})
	require.NoError(f.T, err)
	if moveAll(f); f.Database() != nil {
		for must(workflow.Expire(f.T.Context(), f.App, time.Now().Add(time.Hour), 0)) {
		}
		for _, name := range []string{workflow.Collection, workflow.FailedCollection, workflow.EndsCollection} {
			require.Zero(f.T, must(f.Collection(name).Usage(f.T.Context())).Documents, name)
		}
	}
	f.ForgetHistory()
	f.RequireNothingLeft()
}

func TestEveryWaiterIsListed(t *testing.T) {
	t.Parallel()
	const runs, steps = 11, 100
	f := fixture.New(t)
	var waits []*workflow.StepDraft
	for step := range steps {
		waits = append(waits, aWait(step+1, "go"))
	}
	var want, got []string
	for i := range runs {
		want = append(want, slices.Repeat([]string{startRun(f, strconv.Itoa(i), waits...)}, steps)...)
	}
	for _, waiter := range must(workflow.Waiters(t.Context(), f.App, "go")) {
		got = append(got, waiter.RunKey)
	}
	assert.Equal(t, want, got)
}

func TestNotifyWakesMoreWaitersThanOneScriptTakes(t *testing.T) {
	t.Parallel()
	f, ctx := fixture.New(t), t.Context()
	var waits []*workflow.StepDraft
	for step := range redisx.ScriptLimit.Count - 1 {
		waits = append(waits, aWait(step+1, "go"))
	}
	var keys []string
	for i := range 3 {
		keys = append(keys, startRun(f, strconv.Itoa(i), waits...))
	}
	startRun(f, "other", aWait(1, "stay"))

	woken := must(workflow.Notify(ctx, f.App, "go", largeData))

	assert.Len(t, woken, 3*len(waits))
	assert.Empty(t, must(workflow.Notify(ctx, f.App, "go", largeData)))
	assert.Len(t, must(workflow.Waiters(ctx, f.App, "stay")), 1)
	for _, key := range keys {
		entries := runAt(f, key).Entries
		require.Len(t, entries, 1+len(waits))
		assert.Equal(t, largeData, dataOf(f, entries[len(waits)]))
	}
	claims := f.ClaimAll()
	assert.Len(t, claims, len(woken))
	for _, claim := range claims {
		f.End(claim, message.Succeeded)
	}
	requireRunsLeaveNothing(f)
}

func TestTwoChildrenWithOneIDAreRefused(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	parent := startRun(f, "parent")

	_, err := workflow.SubmitSteps(t.Context(), f.App, "parent", anInvocation(1, aRun("twin", smallData)), anInvocation(2, aRun("twin", smallData)))

	require.Error(t, err)
	assert.Empty(t, runAt(f, parent).Reserved)
	assert.Equal(t, []string{parent}, keysOfRuns(f, workflow.Query{}))
}

func TestAFailedRunIsFoundByItsIDAfterLaterOnesAreForgotten(t *testing.T) {
	t.Parallel()
	f, byID := fixture.New(t), workflow.Query{IDs: []string{"id"}}
	failed := failRun(f, "id")
	must(workflow.Cancel(t.Context(), f.App, startRun(f, "id")))
	live := startRun(f, "id")

	f.ForgetHistory()
	assert.Equal(t, []string{live, failed}, keysOfRuns(f, byID))

	must(workflow.Cancel(t.Context(), f.App, live))
	f.ForgetHistory()
	assert.Equal(t, []string{failed}, keysOfRuns(f, byID))
	requireRunsLeaveNothing(f)
}

func TestADeadLetterStaysIfItsSuccessorCannotStart(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	failed, letter := runAt(f, failRun(f, "failed")), lastDeadLetter(f)
	startRun(f, "taken")

	_, err := workflow.Replace(t.Context(), f.App, letter.ID, resumed("taken", failed))

	require.Error(t, err)
	assert.Equal(t, letter, lastDeadLetter(f))
	requireRunsLeaveNothing(f)
}
