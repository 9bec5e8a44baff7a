package workflow_test

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/testkit/fixture"
	"github.com/duepost/duepost/workflow"
)

var (
	modelRunIDs = rapid.SampledFrom([]string{"a", "b", "c"})
	modelEvents = rapid.SampledFrom([]string{"x", "y"})
	modelData   = rapid.SampledFrom([]workflow.Data{{}, smallData, largeData})
)

// runModel plays the SDK and the worker, in any order, and remembers what the store accepted.
type runModel struct {
	*fixture.Fixture
	open []queue.Claim
	// slots has the steps of each run, by its key.
	slots map[string]map[slot]bool
	// results has what first ended each wait or call, by its message's id.
	results map[string]awaitedResult
	// resumedAs has the key of the run that resumed each failed one.
	resumedAs map[string]string
}

type slot struct {
	step int
	plan bool
}

type awaitedResult struct {
	data  workflow.Data
	trait workflow.Ending
}

func drawOne[T any](r *rapid.T, from []T) T {
	if len(from) == 0 {
		r.Skip("nothing to draw from")
	}
	return from[rapid.IntRange(0, len(from)-1).Draw(r, "place")]
}

func (m *runModel) liveRuns() []*workflow.Run {
	return must(workflow.List(m.T.Context(), m.App, workflow.Query{OnlyLive: true, Count: 1000})).Items
}

func (m *runModel) isLive(id string) bool {
	_, err := workflow.Live(m.T.Context(), m.App, id)
	return !errors.Is(err, workflow.ErrRunEnded)
}

// hasStraggler reports whether a request of an earlier run with the same id is still open.
func (m *runModel) hasStraggler(run *workflow.Run) bool {
	return slices.ContainsFunc(m.open, func(claim queue.Claim) bool {
		return slices.Contains(run.Stragglers, workflow.Straggler{MessageID: claim.ID, Lease: claim.Lease.Token})
	})
}

func (m *runModel) noteStarted(d *workflow.Draft) {
	slots := map[slot]bool{}
	for _, entry := range d.Entries {
		slots[slot{entry.Step, entry.Plan}] = true
	}
	m.slots[must(workflow.Live(m.T.Context(), m.App, d.ID)).Key] = slots
}

func (m *runModel) start(r *rapid.T) {
	d := aRun(modelRunIDs.Draw(r, "id"), modelData.Draw(r, "payload"))
	wasLive := m.isLive(d.ID)
	require.Equal(r, wasLive, must(workflow.Start(r.Context(), m.App, d))[0].Deduplicated)
	if !wasLive {
		m.noteStarted(d)
	}
}

func (m *runModel) submit(r *rapid.T) {
	run, number := drawOne(r, m.liveRuns()), rapid.IntRange(1, 6).Draw(r, "step")
	step := aStep(number, modelData.Draw(r, "data"))
	switch rapid.SampledFrom([]string{"wait", "run", "plan", "call", "invoke"}).Draw(r, "kind") {
	case "plan":
		step.Plan = true
	case "wait":
		step = aWait(number, modelEvents.Draw(r, "event"))
	case "call":
		step.Call, step.Data = fixture.Draft(fixture.WithBody([]byte(step.Data.Inline))), workflow.Data{}
	case "invoke":
		step = anInvocation(number, aRun(modelRunIDs.Draw(r, "child"), step.Data))
	}
	isDuplicate := m.slots[run.Key][slot{number, step.Plan}]
	isRefused := m.hasStraggler(run) || (!isDuplicate && step.Child != nil && m.isLive(step.Child.ID))

	receipts, err := workflow.SubmitSteps(r.Context(), m.App, run.ID, step)

	if require.Equal(r, isRefused, err != nil, err); isRefused {
		return
	}
	require.Equal(r, isDuplicate, receipts[0].Deduplicated)
	if m.slots[run.Key][slot{number, step.Plan}] = true; step.Child != nil && !isDuplicate {
		m.noteStarted(step.Child)
	}
}

func (m *runModel) noteWoken(r *rapid.T, woken []workflow.Waiter, data workflow.Data) {
	for _, waiter := range woken {
		require.NotContains(r, m.results, waiter.MessageID, "a wait ended twice")
		m.results[waiter.MessageID] = awaitedResult{data: data}
	}
}

func (m *runModel) notify(r *rapid.T) {
	event, data := modelEvents.Draw(r, "event"), modelData.Draw(r, "data")
	waiting, woken := must(workflow.Waiters(r.Context(), m.App, event)), must(workflow.Notify(r.Context(), m.App, event, data))
	require.Len(r, woken, len(waiting))
	m.noteWoken(r, woken, data)
}

func (m *runModel) notifyRun(r *rapid.T) {
	run, data := drawOne(r, m.liveRuns()), modelData.Draw(r, "data")
	m.noteWoken(r, must(workflow.NotifyRun(r.Context(), m.App, run.ID, modelEvents.Draw(r, "event"), data)), data)
}

// timeOut picks any wait of a run's, also one that has ended.
func (m *runModel) timeOut(r *rapid.T) {
	run := runAt(m.Fixture, drawOne(r, m.liveRuns()).Key)
	wait := drawOne(r, slices.DeleteFunc(slices.Concat(run.Reserved, run.Entries), func(e workflow.Entry) bool { return e.Event == "" }))
	if err := queue.RunNow(r.Context(), m.App, wait.MessageID); !errors.Is(err, queue.ErrNotWaiting) && !errors.Is(err, redisx.ErrNotFound) {
		require.NoError(r, err)
	}
	require.NoError(r, workflow.TimeOut(r.Context(), m.App, workflow.StepOfRun{Key: run.Key, Step: wait.Step}))
	if wait.At == 0 {
		require.NotContains(r, m.results, wait.MessageID, "a wait ended twice")
		m.results[wait.MessageID] = awaitedResult{trait: workflow.TimedOut}
	}
}

func (m *runModel) attempt(r *rapid.T) {
	m.open = append(m.open, m.ClaimAll()...)
	if len(m.open) == 0 {
		return
	}
	claim := drawOne(r, m.open)
	verdict, result := rapid.SampledFrom([]message.Verdict{message.GiveUp, message.Succeeded, message.TryAgain}).Draw(r, "verdict"), modelData.Draw(r, "result")
	m.open = slices.DeleteFunc(m.open, func(other queue.Claim) bool { return other.ID == claim.ID })

	switch isStep := claim.Run.Role == message.StepDelivery; {
	case isStep && verdict == message.GiveUp:
		callback := fixture.Draft(fixture.WithBody([]byte(result.Inline)))
		callback.Run = &message.RunLink{Key: claim.Run.Key, Role: message.FailureCallback}
		finishInRun(m.Fixture, claim, message.Outcome{Verdict: verdict, FailureCallback: callback}, workflow.Data{})
	case isStep || verdict == message.TryAgain:
		m.End(claim, verdict)
	default:
		m.results[claim.ID] = awaitedResult{data: result}
		if claim.Run.Role == message.ThirdPartyCall && m.Phase(claim.ID) == message.InFlight {
			m.noteLateResult(workflow.StepOfRun{Key: claim.Run.Key, Step: claim.Run.Step})
		}
		finishInRun(m.Fixture, claim, message.Outcome{Verdict: verdict}, result)
	}
}

func (m *runModel) end(r *rapid.T) {
	run := runAt(m.Fixture, drawOne(r, m.liveRuns()).Key)
	switch rapid.SampledFrom([]string{"complete", "cancel", "cancel a message"}).Draw(r, "how") {
	case "complete":
		require.NoError(r, workflow.Complete(r.Context(), m.App, run.ID, modelData.Draw(r, "result")))
		require.Equal(r, m.hasStraggler(run), m.isLive(run.ID))
	case "cancel":
		require.True(r, must(workflow.Cancel(r.Context(), m.App, run.Key)))
	default:
		entry := drawOne(r, slices.Concat(run.Reserved, run.Entries))
		if must(queue.Cancel(r.Context(), m.App, entry.MessageID, entry.Call)) == 0 || m.isCopied(run, entry) {
			return
		}
	}
	_, err := workflow.SubmitSteps(r.Context(), m.App, run.ID, aStep(1, smallData))
	require.ErrorIs(r, err, workflow.ErrRunEnded)
}

// isCopied reports whether an entry's message is that of the run that was resumed.
func (m *runModel) isCopied(run *workflow.Run, entry workflow.Entry) bool {
	found, err := queue.Get(m.T.Context(), m.App, entry.MessageID)
	return err == nil && found.Run.Key != run.Key
}

func (m *runModel) removeDeadLetter(r *rapid.T) {
	letter, id := drawOne(r, must(deadletters.List(r.Context(), m.App, queue.Query{Count: 100})).Items), modelRunIDs.Draw(r, "id")
	failed := runAt(m.Fixture, letter.Message.Run.Key)
	require.Equal(r, letter.Message.ID, failed.Failed)
	if m.isLive(id) {
		require.Equal(r, 1, must(deadletters.Delete(r.Context(), fixture.Caller(m.App), letter.ID)))
		return
	}
	d := resumed(id, failed)
	must(workflow.Replace(r.Context(), m.App, letter.ID, d))
	m.noteStarted(d)
	for _, entry := range failed.Dropped {
		if entry.Child != nil && m.isRunning(entry.Child.Key) {
			m.slots[must(workflow.Live(r.Context(), m.App, id)).Key][slot{step: entry.Step}] = true
		}
	}
	m.resumedAs[failed.Key] = must(workflow.Live(r.Context(), m.App, id)).Key
}

func (m *runModel) isRunning(key string) bool {
	return slices.ContainsFunc(m.liveRuns(), func(run *workflow.Run) bool { return run.Key == key })
}

// noteLateResult expects a failed run's result in the run that has resumed it.
func (m *runModel) noteLateResult(step workflow.StepOfRun) {
	key := step.Key
	for {
		if _, err := workflow.Get(m.T.Context(), m.App, key); err != nil {
			return // forgotten
		} else if m.resumedAs[key] == "" {
			break
		}
		key = m.resumedAs[key]
	}
	m.slots[key][slot{step: step.Step}] = true
}

// submitLate submits a result under any id. A failed run's goes to the run that has resumed it.
func (m *runModel) submitLate(r *rapid.T) {
	run, err := workflow.Latest(r.Context(), m.App, modelRunIDs.Draw(r, "id"))
	if err != nil || run.Phase == workflow.Running {
		r.Skip("no run with the id has ended")
	}
	number := rapid.IntRange(1, run.Highest+1).Draw(r, "step")
	if _, err := workflow.SubmitSteps(r.Context(), m.App, run.ID, aStep(number, modelData.Draw(r, "data"))); err != nil {
		require.ErrorIs(r, err, workflow.ErrRunEnded)
		return
	}
	require.Equal(r, workflow.RunFailed, run.Phase)
	m.noteLateResult(workflow.StepOfRun{Key: run.Key, Step: number})
}

// move checks that moving to the database changes nothing that is read of any run.
func (m *runModel) move(r *rapid.T) {
	read := func() (seen []any) {
		for _, key := range keysOfRuns(m.Fixture, workflow.Query{}) {
			run := runAt(m.Fixture, key)
			seen = append(seen, key, run.ID, run.Phase, run.Ended, run.Callback, len(run.Dropped), len(run.Kept))
			for _, entry := range run.Entries {
				seen = append(seen, entry.MessageID, dataOf(m.Fixture, entry))
			}
		}
		for _, id := range []string{"a", "b", "c"} {
			seen = append(seen, slices.Sorted(slices.Values(keysOfRuns(m.Fixture, workflow.Query{IDs: []string{id}}))))
		}
		return seen
	}
	before := read()
	moveAll(m.Fixture)
	require.Equal(r, before, read())
}

func (m *runModel) check(r *rapid.T) {
	for _, listed := range m.liveRuns() {
		run := runAt(m.Fixture, listed.Key)
		var slots []slot
		for _, entry := range slices.Concat(run.Entries, run.Reserved) {
			slots = append(slots, slot{entry.Step, entry.Plan})
		}
		require.ElementsMatch(r, slices.Collect(maps.Keys(m.slots[run.Key])), slots, "each step is there once")

		for _, entry := range run.Entries {
			got := awaitedResult{dataOf(m.Fixture, entry), entry.Ending}
			require.Equal(r, entry.Data.Size, got.data.Size)
			if want, known := m.results[cmp.Or(entry.Call, entry.MessageID)]; known {
				require.Equal(r, want, got)
			}
		}
		for _, entry := range run.Reserved {
			m.requireComing(r, entry)
		}
	}
}

// requireComing checks that something is still going to end a reserved step.
func (m *runModel) requireComing(r *rapid.T, entry workflow.Entry) {
	if entry.Child != nil {
		require.Equal(r, workflow.Running, runAt(m.Fixture, entry.Child.Key).Phase)
		return
	}
	id := cmp.Or(entry.Call, entry.MessageID)
	require.NotContains(r, m.results, id)
	require.Contains(r, []message.Phase{message.Waiting, message.InFlight}, m.Phase(id))
}

func TestRunsTakeEachStepOnceAndLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	f := fixture.New(t) // each case leaves it empty
	rapid.Check(t, func(r *rapid.T) {
		m := &runModel{Fixture: f, slots: map[string]map[slot]bool{}, results: map[string]awaitedResult{}, resumedAs: map[string]string{}}
		defer func() {
			for _, claim := range m.open {
				m.End(claim, message.HandedBack)
			}
			requireRunsLeaveNothing(m.Fixture)
		}()

		r.Repeat(map[string]func(*rapid.T){
			"check":         m.check,
			"start":         m.start,
			"submit":        m.submit,
			"submit late":   m.submitLate,
			"burst":         func(r *rapid.T) { m.start(r); m.submit(r); m.submit(r); m.submit(r) },
			"notify":        m.notify,
			"notify run":    m.notifyRun,
			"time out":      m.timeOut,
			"attempt":       m.attempt,
			"attempts":      func(r *rapid.T) { m.attempt(r); m.attempt(r) },
			"end":           m.end,
			"dead letter":   m.removeDeadLetter,
			"move":          m.move,
			"fail and move": func(r *rapid.T) { m.start(r); m.attempt(r); m.move(r) },
			"trim":          func(*rapid.T) { m.ForgetHistory() },
		})
		m.check(r)
	})
}
