package console_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/schedules"
)

func TestTheScheduleListDescribesTheLatestRun(t *testing.T) {
	r, b := open(t)
	cell := func() string { return b.get("/console/schedules").all(`(?s)"last run:">(.*?)</td>`)[0] }
	stored := func() *schedules.Schedule {
		s, err := schedules.Get(t.Context(), r.App, "s")
		require.NoError(t, err)
		return s
	}
	assertShows := func(badge string, at time.Time) {
		t.Helper()
		require.Eventually(t, func() bool { return strings.Contains(cell(), ">"+badge+"<") }, time.Minute, 10*time.Millisecond, badge)
		times := view{html: cell()}.all(`datetime="([^"]*)"`)
		require.Len(t, times, 1)
		shown, err := time.Parse(time.RFC3339, times[0])
		require.NoError(t, err)
		assert.Equal(t, at.Unix(), shown.Unix())
	}
	runNow := func() time.Time {
		require.Empty(t, b.post("/console/do/run-schedule", form{"id": "s"}).problem())
		s := stored()
		run, err := schedules.LastRun(t.Context(), r.App, s)
		require.NoError(t, err)
		return run[s.LastRun[0]].CreatedAt
	}
	require.Empty(t, b.post("/console/new-schedule", form{"id": "s", "destination": nowhere, "cron": "0 0 29 2 *", "retry-delay": "3600000"}).problem())
	assert.Contains(t, cell(), "Not yet")

	first := runNow()
	assertShows("Retrying", first)

	require.Empty(t, b.edit(form{"cron": "@every 1s", "skip-if-running": "yes"}).problem())
	require.Eventually(t, func() bool { return stored().LastError != "" && stored().LastTick.After(first) }, time.Minute, 10*time.Millisecond)
	b.post("/console/do/pause-schedule", form{"id": "s"})
	assertShows("Skipped", stored().LastTick)

	b.post("/console/do/cancel-message", form{"id": stored().LastRun[0]})
	assertShows("Retrying", runNow())
}
