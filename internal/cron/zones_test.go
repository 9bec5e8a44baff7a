package cron_test

import (
	"archive/zip"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/cron"
)

// TestEveryZoneChange compares Next, around each clock change from 2010 to 2045,
// with a model that watches the zone's clocks minute by minute.
func TestEveryZoneChange(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // Seeded, so that a failure repeats.
	checked := map[string]bool{}
	for _, name := range zoneNames(t) {
		location, err := time.LoadLocation(name)
		require.NoError(t, err)
		_, err = cron.Parse("CRON_TZ=" + name + " @daily")
		require.NoError(t, err)

		for _, change := range changes(t, location) {
			// Many zones make the same change at the same instant.
			key := change.Add(-time.Second).Format(time.RFC3339) + change.Format(time.RFC3339)
			if !checked[key] {
				checked[key] = true
				checkChange(t, change, random)
			}
		}
	}
	require.Greater(t, len(checked), 1000)
}

func checkChange(t *testing.T, change time.Time, random *rand.Rand) {
	t.Helper()
	const margin = 26 * 60
	start := change.Add(-margin * time.Minute)
	walls := make([]int, 2*margin) // what the clocks show, in minutes since 1970
	for i := range walls {
		instant := start.Add(time.Duration(i) * time.Minute)
		_, offset := instant.Zone()
		walls[i] = (int(instant.Unix()) + offset) / 60
	}

	before, after := change.Add(-time.Second), change.Add(time.Second)
	for _, rule := range []rule{
		{0, before.Hour(), every},
		{30, before.Hour(), every},
		{0, (before.Hour() + 1) % 24, every},
		{every, after.Hour(), every},
		{random.IntN(60), random.IntN(24), random.IntN(7)},
		{random.IntN(60), every, every},
		{0, every, int(before.Weekday())},
		{0, every, int(after.Weekday())},
	} {
		expr := fmt.Sprintf("CRON_TZ=%s %s", change.Location(), rule)
		schedule, err := cron.Parse(expr)
		require.NoError(t, err)

		// Ask from each run, and from around the change as a restarted node would.
		runs := rule.runs(walls)
		for _, from := range slices.Concat(runs, []int{0, margin - 1, margin, margin + 10, random.IntN(len(walls))}) {
			want := len(walls)
			if i, _ := slices.BinarySearch(runs, from+1); i < len(runs) {
				want = runs[i]
			}
			asked := start.Add(time.Duration(from) * time.Minute)
			got := schedule.Next(asked)
			if min(got.Sub(start).Minutes(), float64(len(walls))) != float64(want) {
				t.Fatalf("%q after %s: got %s, want %s", expr, asked, got, start.Add(time.Duration(want)*time.Minute))
			}
		}
	}
}

// rule is a schedule whose fields are each one value, or every.
type rule struct{ minute, hour, weekday int }

const every = -1

func (r rule) String() string {
	return strings.ReplaceAll(fmt.Sprintf("%d %d * * %d", r.minute, r.hour, r.weekday), "-1", "*")
}

func (r rule) matches(wall int) bool {
	return (r.minute == every || r.minute == wall%60) &&
		(r.hour == every || r.hour == wall/60%24) &&
		(r.weekday == every || r.weekday == (wall/(24*60)+int(time.Thursday))%7)
}

// runs returns the indexes of walls at which the rule is due. A rule for every
// hour is due when the clocks show a match; any other, when they first pass one.
func (r rule) runs(walls []int) []int {
	var runs []int
	unseen := walls[0]
	for i, wall := range walls {
		due := false
		for ; unseen <= wall; unseen++ {
			due = due || r.matches(unseen)
		}
		if r.hour == every {
			due = r.matches(wall)
		}
		if due {
			runs = append(runs, i)
		}
	}
	return runs
}

func changes(t *testing.T, location *time.Location) []time.Time {
	t.Helper()
	var found []time.Time
	for at := time.Date(2010, time.January, 1, 0, 0, 0, 0, location); at.Year() <= 2045; {
		_, end := at.ZoneBounds()
		if end.IsZero() {
			break
		}
		if !end.After(at) { // ZoneBounds stalls on the last day of a leap year.
			at = at.Add(24 * time.Hour)
			continue
		}
		if end.Format("-0700") != at.Format("-0700") {
			if len(found) > 0 {
				require.Greater(t, end.Sub(found[len(found)-1]), 48*time.Hour, "Next needs the changes of %s two days apart", location)
			}
			found = append(found, end)
		}
		at = end
	}
	return found
}

func zoneNames(t *testing.T) []string {
	t.Helper()
	root, err := exec.CommandContext(t.Context(), "go", "env", "GOROOT").Output()
	require.NoError(t, err)
	archive, err := zip.OpenReader(filepath.Join(strings.TrimSpace(string(root)), "lib", "time", "zoneinfo.zip"))
	require.NoError(t, err)
	var names []string
	for _, file := range archive.File {
		names = append(names, file.Name)
	}
	require.NoError(t, archive.Close())
	return names
}
