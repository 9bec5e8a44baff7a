package store

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/message"
)

func TestALateResultReachesTheResumeWheneverItComes(t *testing.T) {
	t.Parallel()
	for _, moment := range []string{"before the run is read", "before it is replaced", "afterwards"} {
		t.Run(moment, func(t *testing.T) {
			t.Parallel()
			f, ctx := newFixture(t), t.Context()
			key := f.failRun("failed")
			submitAt := func(now string) {
				if now == moment {
					require.False(t, must(f.SubmitSteps(ctx, "failed", aStep(2, largeData)))[0].Deduplicated)
				}
			}

			submitAt("before the run is read")
			draft := resumed("resumed", f.runAt(key))
			submitAt("before it is replaced")
			require.Empty(t, f.claimAll(), "a failed run delivers nothing")
			must(f.ReplaceRun(ctx, f.lastDeadLetter().ID, draft))
			submitAt("afterwards")
			f.forgetHistory()

			entries := f.runAt(must(f.LiveRun(ctx, "resumed")).Key).Entries
			require.Len(t, entries, 3)
			assert.Equal(t, largeData, f.dataOf(entries[2]))
			assert.Equal(t, message.Waiting, f.phase(entries[2].MessageID))
			f.requireRunsLeaveNothing()
		})
	}
}

func TestARestartTakesNoLateResult(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.failRun("failed")
	must(f.ReplaceRun(t.Context(), f.lastDeadLetter().ID, aRun("restarted", smallData)))

	_, err := f.SubmitSteps(t.Context(), "failed", aStep(2, smallData))

	require.ErrorIs(t, err, ErrRunEnded)
	f.requireRunsLeaveNothing()
}

func TestALateResultIsExportedWithItsRun(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	key := f.failRun("failed")
	must(f.SubmitSteps(t.Context(), "failed", aStep(2, largeData)))

	restored := f.importedTwice()

	assert.Equal(t, largeData, restored.dataOf(restored.runAt(key).Entries[2]))
	restored.requireRunsLeaveNothing()
	f.requireRunsLeaveNothing()
}
