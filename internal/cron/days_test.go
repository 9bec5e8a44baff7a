package cron_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/cron"
)

// TestMovingDays compares Next with a model that picks dates from a list of the
// month's days, and watches the zone's clocks every half hour for a year.
func TestMovingDays(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4)) //nolint:gosec // Seeded, so that a failure repeats.
	zones := []string{"UTC", "Europe/Berlin", "America/New_York", "America/Santiago", "Australia/Lord_Howe", "Africa/Cairo"}
	for range 400 {
		location, err := time.LoadLocation(zones[random.IntN(len(zones))])
		require.NoError(t, err)
		year := 2020 + random.IntN(30)
		dayFields, dates := randomDays(random, year)
		hour, minute := []int{every, 0, 1, 2, 23}[random.IntN(5)], 30*random.IntN(2)
		hourField := map[bool]string{true: "*", false: fmt.Sprint(hour)}[hour == every]
		expr := fmt.Sprintf("TZ=%s %d %s %s", location, minute, hourField, dayFields)
		schedule, err := cron.ParseNew(expr)
		require.NoError(t, err)

		matches := func(wall time.Time) bool {
			return wall.Minute() == minute && (hour == every || wall.Hour() == hour) && dates[wall.YearDay()]
		}
		at := time.Date(year, time.January, 1, 0, 0, 0, 0, location)
		previous, unseen := at.Add(-time.Second), time.Date(year, time.January, 1, 0, 0, 0, 0, time.UTC)
		for ; at.Year() == year; at = at.Add(30 * time.Minute) {
			_, offset := at.Zone()
			wall, due := at.UTC().Add(time.Duration(offset)*time.Second), false
			for ; !unseen.After(wall); unseen = unseen.Add(30 * time.Minute) {
				due = due || matches(unseen)
			}
			if hour == every {
				due = matches(wall)
			}
			if due {
				require.Equal(t, at.UTC(), schedule.Next(previous), "%q after %s", expr, previous)
				previous = at
			}
		}
		require.False(t, schedule.Next(previous).Before(at), "%q has a run too many after %s", expr, previous)
	}
}

// randomDays returns the last three fields, and the days of the year that they mean.
func randomDays(random *rand.Rand, year int) (fields string, dates map[int]bool) {
	kind, n, weekday, nth := random.IntN(7), 1+random.IntN(31), random.IntN(8), 1+random.IntN(5)
	dates = map[int]bool{}
	for month := time.January; month <= time.December; month++ {
		var all, workdays, named []int
		for d := time.Date(year, month, 1, 0, 0, 0, 0, time.UTC); d.Month() == month; d = d.AddDate(0, 0, 1) {
			all = append(all, d.YearDay())
			if d.Weekday() != time.Saturday && d.Weekday() != time.Sunday {
				workdays = append(workdays, d.YearDay())
			}
			if int(d.Weekday()) == weekday%7 {
				named = append(named, d.YearDay())
			}
		}
		pick := func(days []int, i int) {
			if 0 <= i && i < len(days) {
				dates[days[i]] = true
			}
		}
		switch kind {
		case 0:
			fields = "L * *"
			pick(all, len(all)-1)
		case 1:
			fields = fmt.Sprintf("L-%d * ?", nth)
			pick(all, len(all)-1-nth)
		case 2:
			fields = "LW * *"
			pick(workdays, len(workdays)-1)
		case 3:
			fields = fmt.Sprintf("%dW * *", n)
			if n <= len(all) {
				distance := func(d int) int { return max(d-all[n-1], all[n-1]-d) }
				dates[slices.MinFunc(workdays, func(a, b int) int { return distance(a) - distance(b) })] = true
			}
		case 4:
			fields = fmt.Sprintf("* * %dL", weekday)
			pick(named, len(named)-1)
		case 5:
			fields = fmt.Sprintf("? * %d#%d", weekday, nth)
			pick(named, nth-1)
		default:
			fields = fmt.Sprintf("%d,L * %d#%d", n, weekday, nth)
			pick(all, n-1)
			pick(all, len(all)-1)
			pick(named, nth-1)
		}
	}
	return fields, dates
}
