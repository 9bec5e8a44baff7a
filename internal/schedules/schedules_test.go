package schedules_test

import (
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/schedules"
	"github.com/duepost/duepost/internal/testkit/fixture"
)

// tickAt makes the schedule due as of a time in the past.
func tickAt(f *fixture.Fixture, milli float64) {
	require.NoError(f.T, f.Redis().ZAdd(f.T.Context(), f.Key("ticks"), redis.Z{Score: milli, Member: "s"}).Err())
}

func dueFirings(f *fixture.Fixture) []schedules.Firing {
	due := must(schedules.FindDue(f.T.Context(), f.App))
	var firings []schedules.Firing
	for _, s := range due.Schedules {
		firings = append(firings, schedules.Firing{Schedule: s, NextTick: due.Now.Add(time.Hour), Drafts: []*message.Draft{{Content: s.Content}}})
	}
	return firings
}

func TestOfTwoNodesOneFiresATick(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.PutYearly("body")
	tickAt(f, 1000)
	first, second := dueFirings(f), dueFirings(f)

	assert.Equal(t, 1, must(schedules.Fire(t.Context(), f.App, first)))
	assert.Zero(t, must(schedules.Fire(t.Context(), f.App, second)))
	assert.Equal(t, "s", f.ClaimOne().ScheduleID)
}

func TestReplacingAScheduleOnItsTickFiresOnceWithTheLatestBody(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.PutYearly("old")
	tickAt(f, 1000)
	outdated := dueFirings(f)

	f.PutYearly("new")
	assert.Zero(t, must(schedules.Fire(t.Context(), f.App, outdated)))
	assert.Equal(t, 1, must(schedules.Fire(t.Context(), f.App, dueFirings(f))))

	tickAt(f, 1000) // as a replacement would that had read the clock before the tick
	assert.Zero(t, must(schedules.Fire(t.Context(), f.App, dueFirings(f))))
	assert.Empty(t, dueFirings(f))
	assert.Equal(t, "new", string(f.ClaimOne().Body))
}

func TestAPauseDropsADueTick(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.PutYearly("body")
	yearlyTick := must(schedules.Get(t.Context(), f.App, "s")).NextTick
	tickAt(f, 1000)
	firings := dueFirings(f)

	require.NoError(t, schedules.Pause(t.Context(), fixture.Caller(f.App), "s"))
	assert.Zero(t, must(schedules.Fire(t.Context(), f.App, firings)))
	require.NoError(t, schedules.Resume(t.Context(), fixture.Caller(f.App), "s"))

	assert.Empty(t, dueFirings(f))
	assert.Equal(t, yearlyTick, must(schedules.Get(t.Context(), f.App, "s")).NextTick)
}

func TestASchedulesLargeBodyOutlivesItOnlyInItsMessages(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	large := string(make([]byte, 100_000))
	f.PutYearly("replaced" + large)
	f.PutYearly(large)
	tickAt(f, 1000)
	must(schedules.Fire(t.Context(), f.App, dueFirings(f)))
	require.NoError(t, schedules.Delete(t.Context(), fixture.Caller(f.App), "s"))

	claim := f.ClaimOne()
	assert.Equal(t, large, string(must(queue.Body(t.Context(), f.App, &claim.Content))))

	f.End(claim, message.Succeeded)
	f.ForgetHistory()
	f.RequireNothingLeft()
}
