package workflow_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/message"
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
