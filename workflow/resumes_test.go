package workflow_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/testkit/fixture"
	"github.com/duepost/duepost/workflow"
)

func TestALateResultReachesTheResumeWheneverItComes(t *testing.T) {
	t.Parallel()
	for _, moment := range []string{"before the run is read", "before it is replaced", "afterwards"} {
		t.Run(moment, func(t *testing.T) {
			t.Parallel()
			f, ctx := fixture.New(t), t.Context()
			key := failRun(f, "failed")
			submitAt := func(now string) {
				if now == moment {
					require.False(t, must(workflow.SubmitSteps(ctx, f.App, "failed", aStep(2, largeData)))[0].Deduplicated)
				}
			}

			submitAt("before the run is read")
			draft := resumed("resumed", runAt(f, key))
			submitAt("before it is replaced")
			require.Empty(t, f.ClaimAll(), "a failed run delivers nothing")
			must(workflow.Replace(ctx, f.App, lastDeadLetter(f).ID, draft))
			submitAt("afterwards")
			f.ForgetHistory()

			entries := runAt(f, must(workflow.Live(ctx, f.App, "resumed")).Key).Entries
			require.Len(t, entries, 3)
			assert.Equal(t, largeData, dataOf(f, entries[2]))
			assert.Equal(t, message.Waiting, f.Phase(entries[2].MessageID))
			requireRunsLeaveNothing(f)
		})
	}
}

func TestARestartTakesNoLateResult(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	failRun(f, "failed")
	must(workflow.Replace(t.Context(), f.App, lastDeadLetter(f).ID, aRun("restarted", smallData)))

	_, err := workflow.SubmitSteps(t.Context(), f.App, "failed", aStep(2, smallData))

	require.ErrorIs(t, err, workflow.ErrRunEnded)
	requireRunsLeaveNothing(f)
}

func TestALateResultIsExportedWithItsRun(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	key := failRun(f, "failed")
	must(workflow.SubmitSteps(t.Context(), f.App, "failed", aStep(2, largeData)))

	restored := importedTwice(f)

	assert.Equal(t, largeData, dataOf(restored, runAt(restored, key).Entries[2]))
	requireRunsLeaveNothing(restored)
	requireRunsLeaveNothing(f)
}

func TestAStepsTimeLeavesOutTheWaitForAResume(t *testing.T) {
	t.Parallel()
	f, ctx := fixture.New(t), t.Context()
	failed := runAt(f, failRun(f, "failed"))
	must(queue.NextMillisecond(ctx, f.App))
	id, receipt, err := workflow.RetryRun(ctx, fixture.Caller(f.App), lastDeadLetter(f).ID, workflow.Resume, nil)
	require.NoError(t, err)
	must(workflow.SubmitSteps(ctx, f.App, id, aStep(2, smallData)))
	key := must(workflow.Latest(ctx, f.App, id)).Key

	steps := must(workflow.NewReport(ctx, fixture.Caller(f.App), key)).Steps
	assert.Less(t, steps[1].End.UnixMilli(), receipt.RunCreated)
	assert.Equal(t, receipt.RunCreated, steps[2].Start.UnixMilli())
	assert.Equal(t, &workflow.Predecessor{Key: failed.Key, ID: "failed", Resumed: true}, runAt(f, key).Predecessor)

	// The step keeps its time in a run that resumes this one in turn.
	must(queue.NextMillisecond(ctx, f.App))
	third := workflow.Resume(runAt(f, key))
	must(workflow.Start(ctx, f.App, third))
	steps = must(workflow.NewReport(ctx, fixture.Caller(f.App), must(workflow.Latest(ctx, f.App, third.ID)).Key)).Steps
	assert.Equal(t, receipt.RunCreated, steps[2].Start.UnixMilli())
}
