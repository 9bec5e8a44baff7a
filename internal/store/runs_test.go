package store

import (
	"bytes"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

var (
	smallData = message.NewData([]byte("small"))
	largeData = message.NewData(bytes.Repeat([]byte("L"), maxInlineBody+1))
)

func aRun(id string, payload message.Data) *RunDraft {
	d := &RunDraft{ID: id, Entries: []message.Entry{{Type: message.InitialStep, Data: payload}}, Deliver: []int{0}}
	d.Delivery = aDraft(withBody(nil)).Content
	return d
}

func resumed(id string, failed *message.Run) *RunDraft {
	return &RunDraft{ID: id, RunSettings: failed.RunSettings, Entries: failed.Entries, Deliver: message.Unanswered(failed.Entries)}
}

func aStep(step int, data message.Data) *StepDraft {
	return &StepDraft{Entry: message.Entry{Step: step, Data: data}}
}

func aWait(step int, event string) *StepDraft {
	return &StepDraft{Entry: message.Entry{Step: step, Event: event}, Delay: time.Hour}
}

func anInvocation(step int, child *RunDraft) *StepDraft {
	return &StepDraft{Entry: message.Entry{Step: step}, Child: child}
}

// startRun returns the key of a run whose first delivery has submitted steps, and ended.
func (f *fixture) startRun(id string, steps ...*StepDraft) string {
	must(f.StartRuns(f.t.Context(), aRun(id, largeData)))
	first := f.claimOne()
	if len(steps) > 0 {
		must(f.SubmitSteps(f.t.Context(), id, steps...))
	}
	f.finish(first, message.Succeeded)
	return first.Run.Key
}

// failRun returns the key of a run that has failed at its first step.
func (f *fixture) failRun(id string) string {
	key := f.startRun(id, aStep(1, largeData))
	f.finishInRun(f.claimOne(), message.Outcome{Verdict: message.GiveUp}, message.Data{})
	return key
}

// finishInRun ends a message's last attempt, and tells its run.
func (f *fixture) finishInRun(claim Claim, outcome message.Outcome, result message.Data) {
	outcome.ForOwner = &message.Sequel{Link: *claim.Run, Result: result}
	require.True(f.t, must(f.FinishInRun(f.t.Context(), claim.Lease, &outcome)))
}

func (f *fixture) runAt(key string) *message.Run {
	return must(f.Run(f.t.Context(), key))
}

func (f *fixture) dataOf(entry message.Entry) message.Data {
	return message.NewData(must(f.Load(f.t.Context(), entry.Data)))
}

func (f *fixture) keysOfRuns(query RunQuery) (keys []string) {
	query.Count = 1000
	for _, run := range must(f.Runs(f.t.Context(), query)).Items {
		keys = append(keys, run.Key)
	}
	return keys
}

func (f *fixture) lastDeadLetter() *message.DeadLetter {
	return must(f.DeadLetters(f.t.Context(), Query{Count: 1})).Items[0]
}

// requireRunsLeaveNothing ends every run and message, and forgets them.
func (f *fixture) requireRunsLeaveNothing() {
	f.t.Helper()
	for _, key := range f.keysOfRuns(RunQuery{OnlyLive: true}) {
		require.True(f.t, must(f.CancelRun(f.t.Context(), key)))
	}
	for _, claim := range f.claimAll() {
		f.finish(claim, message.Succeeded)
	}
	_, _, err := f.PurgeDeadLetters(f.t.Context(), Query{Count: 1000})
	require.NoError(f.t, err)
	f.forgetHistory()
	f.requireNothingLeft()
}

func TestNotifyWakesMoreWaitersThanOneScriptTakes(t *testing.T) {
	t.Parallel()
	f, ctx := newFixture(t), t.Context()
	var waits []*StepDraft
	for step := range redisx.ScriptLimit.Count - 1 {
		waits = append(waits, aWait(step+1, "go"))
	}
	var keys []string
	for i := range 3 {
		keys = append(keys, f.startRun(strconv.Itoa(i), waits...))
	}
	f.startRun("other", aWait(1, "stay"))

	woken := must(f.Notify(ctx, "go", largeData))

	assert.Len(t, woken, 3*len(waits))
	assert.Empty(t, must(f.Notify(ctx, "go", largeData)))
	assert.Len(t, must(f.Waiters(ctx, "stay")), 1)
	for _, key := range keys {
		entries := f.runAt(key).Entries
		require.Len(t, entries, 1+len(waits))
		assert.Equal(t, largeData, f.dataOf(entries[len(waits)]))
	}
	claims := f.claimAll()
	assert.Len(t, claims, len(woken))
	for _, claim := range claims {
		f.finish(claim, message.Succeeded)
	}
	f.requireRunsLeaveNothing()
}

func TestTwoChildrenWithOneIDAreRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	parent := f.startRun("parent")

	_, err := f.SubmitSteps(t.Context(), "parent", anInvocation(1, aRun("twin", smallData)), anInvocation(2, aRun("twin", smallData)))

	require.Error(t, err)
	assert.Empty(t, f.runAt(parent).Reserved)
	assert.Equal(t, []string{parent}, f.keysOfRuns(RunQuery{}))
}

func TestAFailedRunIsFoundByItsIDAfterLaterOnesAreForgotten(t *testing.T) {
	t.Parallel()
	f, byID := newFixture(t), RunQuery{IDs: []string{"id"}}
	failed := f.failRun("id")
	must(f.CancelRun(t.Context(), f.startRun("id")))
	live := f.startRun("id")

	f.forgetHistory()
	assert.Equal(t, []string{live, failed}, f.keysOfRuns(byID))

	must(f.CancelRun(t.Context(), live))
	f.forgetHistory()
	assert.Equal(t, []string{failed}, f.keysOfRuns(byID))
	f.requireRunsLeaveNothing()
}

func TestADeadLetterStaysIfItsSuccessorCannotStart(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	failed, letter := f.runAt(f.failRun("failed")), f.lastDeadLetter()
	f.startRun("taken")

	_, err := f.ReplaceRun(t.Context(), letter.ID, resumed("taken", failed))

	require.Error(t, err)
	assert.Equal(t, letter, f.lastDeadLetter())
	f.requireRunsLeaveNothing()
}
