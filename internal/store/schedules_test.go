package store

import (
	"fmt"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/message"
)

// putYearly puts a schedule whose next tick is months away, whatever the date.
func (f *fixture) putYearly(body string) {
	plan := message.Plan{Cron: fmt.Sprintf("0 0 1 %d *", time.Now().AddDate(0, 6, 0).Month()), Content: aDraft(withBody([]byte(body))).Content}
	require.NoError(f.t, f.PutSchedule(f.t.Context(), "s", plan))
}

// tickAt makes the schedule due as of a time in the past.
func (f *fixture) tickAt(milli float64) {
	require.NoError(f.t, f.redis().ZAdd(f.t.Context(), f.Key("ticks"), redis.Z{Score: milli, Member: "s"}).Err())
}

func (f *fixture) dueFirings() []Firing {
	due := must(f.DueSchedules(f.t.Context()))
	var firings []Firing
	for _, s := range due.Schedules {
		firings = append(firings, Firing{Schedule: s, NextTick: due.Now.Add(time.Hour), Drafts: []*message.Draft{{Content: s.Content}}})
	}
	return firings
}

func TestOfTwoNodesOneFiresATick(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.putYearly("body")
	f.tickAt(1000)
	first, second := f.dueFirings(), f.dueFirings()

	assert.Equal(t, 1, must(f.Fire(t.Context(), first)))
	assert.Zero(t, must(f.Fire(t.Context(), second)))
	assert.Equal(t, "s", f.claimOne().ScheduleID)
}

func TestReplacingAScheduleOnItsTickFiresOnceWithTheLatestBody(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.putYearly("old")
	f.tickAt(1000)
	outdated := f.dueFirings()

	f.putYearly("new")
	assert.Zero(t, must(f.Fire(t.Context(), outdated)))
	assert.Equal(t, 1, must(f.Fire(t.Context(), f.dueFirings())))

	f.tickAt(1000) // as a replacement would that had read the clock before the tick
	assert.Zero(t, must(f.Fire(t.Context(), f.dueFirings())))
	assert.Empty(t, f.dueFirings())
	assert.Equal(t, "new", string(f.claimOne().Body))
}

func TestAPauseDropsADueTick(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.putYearly("body")
	yearlyTick := must(f.Schedule(t.Context(), "s")).NextTick
	f.tickAt(1000)
	firings := f.dueFirings()

	require.NoError(t, f.PauseSchedule(t.Context(), "s"))
	assert.Zero(t, must(f.Fire(t.Context(), firings)))
	require.NoError(t, f.ResumeSchedule(t.Context(), "s"))

	assert.Empty(t, f.dueFirings())
	assert.Equal(t, yearlyTick, must(f.Schedule(t.Context(), "s")).NextTick)
}

func TestASchedulesLargeBodyOutlivesItOnlyInItsMessages(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	large := string(make([]byte, 100_000))
	f.putYearly("replaced" + large)
	f.putYearly(large)
	f.tickAt(1000)
	must(f.Fire(t.Context(), f.dueFirings()))
	require.NoError(t, f.DeleteSchedule(t.Context(), "s"))

	claim := f.claimOne()
	assert.Equal(t, large, string(must(f.Body(t.Context(), &claim.Content))))

	f.finish(claim, message.Succeeded)
	f.forgetHistory()
	f.requireNothingLeft()
}
