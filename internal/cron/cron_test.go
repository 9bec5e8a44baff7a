package cron_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/cron"
)

// Each case lists a start time and then the runs that follow it.
var runs = []struct{ expr, times string }{
	{"* * * * *", "2027-01-01T00:00:59.999Z 2027-01-01T00:01:00Z 2027-01-01T00:02:00Z"},
	{"*/20 * * * * *", "2027-01-01T00:00:20Z 2027-01-01T00:00:40Z 2027-01-01T00:01:00Z"},
	{"0 9 * * *", "2027-01-01T09:30:00+05:00 2027-01-01T09:00:00Z"},
	{"*/60 */24 ? * *", "2027-01-01T00:00:00Z 2027-01-02T00:00:00Z"},
	{"0 0 29 2 *", "2096-02-29T00:00:00Z 2104-02-29T00:00:00Z 2108-02-29T00:00:00Z"},
	{"0 * 29 2 *", "2096-02-29T23:00:00Z 2104-02-29T00:00:00Z"},
	{"0 0 30 2 mon", "2027-01-01T00:00:00Z 2027-02-01T00:00:00Z"},
	{"0 0 */2 * 1", "2027-01-01T00:00:00Z 2027-01-03T00:00:00Z 2027-01-04T00:00:00Z 2027-01-05T00:00:00Z"},
	{"0 0 1 Mar-APR *", "2027-01-01T00:00:00Z 2027-03-01T00:00:00Z 2027-04-01T00:00:00Z 2028-03-01T00:00:00Z"},
	{"0 0 * 2 MON#5", "2072-02-29T00:00:00Z 2112-02-29T00:00:00Z"},
	{"0 9 1W,31W * *", "2027-04-01T09:00:00Z 2027-05-03T09:00:00Z 2027-05-31T09:00:00Z 2027-06-01T09:00:00Z 2027-07-01T09:00:00Z 2027-07-30T09:00:00Z"},
	{"TZ=Europe/Berlin 30 2 * 3,10 0L", "2027-01-01T00:00:00Z 2027-03-28T03:00:00+02:00 2027-10-31T02:30:00+02:00 2028-03-26T03:00:00+02:00"},
	{"@hourly", "2027-01-01T00:00:00Z 2027-01-01T01:00:00Z"},
	{"@Daily", "2027-01-01T00:00:00Z 2027-01-02T00:00:00Z"},
	{"@weekly", "2027-01-01T00:00:00Z 2027-01-03T00:00:00Z"},
	{"@monthly", "2027-01-01T00:00:00Z 2027-02-01T00:00:00Z"},
	{"@yearly", "2027-01-01T00:00:00Z 2028-01-01T00:00:00Z"},
	{"@every 1s", "2027-01-01T00:00:00.5Z 2027-01-01T00:00:01Z 2027-01-01T00:00:02Z"},
	{"@EVERY\t1H 30m", "2027-01-01T00:07:13Z 2027-01-01T01:30:00Z 2027-01-01T03:00:00Z"},

	{" CRON_TZ=Asia/Tokyo\t0  9\t* * *\r\n", "2027-01-01T00:00:00Z 2027-01-02T09:00:00+09:00"},
	{"tz=america/new_york @midnight", "2027-01-01T00:00:00Z 2027-01-01T00:00:00-05:00"},
	{"TZ=utc @daily", "2027-01-01T00:00:00Z 2027-01-02T00:00:00Z"},
	{"TZ=Europe/Berlin 0 * 1 7 *", "2027-01-01T00:00:00Z 2027-07-01T00:00:00+02:00"},
	{"TZ=Europe/Berlin 0 * 1 1 *", "2027-07-01T00:00:00Z 2028-01-01T00:00:00+01:00"},
	{"TZ=Europe/Berlin @daily", "2040-12-30T12:00:00Z 2040-12-31T00:00:00+01:00 2041-01-01T00:00:00+01:00"},

	// A skipped time runs as the gap ends.
	{"CRON_TZ=Europe/Berlin 30 2 * * *", "2027-03-27T02:30:00+01:00 2027-03-28T03:00:00+02:00 2027-03-29T02:30:00+02:00"},
	{"CRON_TZ=Europe/Berlin */30 2,3 * * *", "2027-03-28T00:00:00+01:00 2027-03-28T03:00:00+02:00 2027-03-28T03:30:00+02:00"},
	{"CRON_TZ=America/New_York 30 2 * * *", "2027-03-13T02:30:00-05:00 2027-03-14T03:00:00-04:00 2027-03-15T02:30:00-04:00"},
	{"CRON_TZ=America/Santiago 0 0 * * *", "2026-09-05T00:00:00-04:00 2026-09-06T01:00:00-03:00 2026-09-07T00:00:00-03:00"},
	{"CRON_TZ=Pacific/Apia 0 9 * * *", "2011-12-29T09:00:00-10:00 2011-12-31T00:00:00+14:00 2011-12-31T09:00:00+14:00"},
	{"CRON_TZ=Pacific/Apia 0 0 1 1 *", "2011-12-01T00:00:00-10:00 2012-01-01T00:00:00+14:00"},

	// A repeated time runs the first time round.
	{"CRON_TZ=Europe/Berlin 30 2 * * *", "2027-10-30T02:30:00+02:00 2027-10-31T02:30:00+02:00 2027-11-01T02:30:00+01:00"},
	{"CRON_TZ=Europe/Berlin 30 2 * * *", "2027-10-31T02:10:00+01:00 2027-11-01T02:30:00+01:00"},
	{"CRON_TZ=America/New_York 30 1 * * *", "2027-11-06T01:30:00-04:00 2027-11-07T01:30:00-04:00 2027-11-08T01:30:00-05:00"},
	{"CRON_TZ=America/Santiago 30 23 * * *", "2027-04-02T23:30:00-03:00 2027-04-03T23:30:00-03:00 2027-04-04T23:30:00-04:00"},

	// Runs at other times of day are left alone.
	{"CRON_TZ=Australia/Lord_Howe 0 9 * * *", "2026-10-03T09:00:00+10:30 2026-10-04T09:00:00+11:00 2026-10-05T09:00:00+11:00"},
	{"CRON_TZ=Australia/Lord_Howe 0 9 * * *", "2027-04-03T09:00:00+11:00 2027-04-04T09:00:00+10:30 2027-04-05T09:00:00+10:30"},
	{"CRON_TZ=America/Santiago 0 12 * * 6", "2026-09-05T12:00:00-04:00 2026-09-12T12:00:00-03:00"},

	// An hourly schedule stays an hour apart.
	{"CRON_TZ=Europe/Berlin 30 * * * *", "2027-03-28T01:30:00+01:00 2027-03-28T03:30:00+02:00"},
	{"CRON_TZ=Europe/Berlin 30 * * * *", "2027-10-31T02:30:00+02:00 2027-10-31T02:30:00+01:00 2027-10-31T03:30:00+01:00"},
}

var refusals = map[string]string{
	"":                               "found 0",
	"* * * *":                        "found 4",
	"* * * * * * 1":                  "found 7",
	"CRON_TZ=UTC":                    "found 0",
	"TZ=":                            "time zone is empty",
	"CRON_TZ= * * * * *":             "time zone is empty",
	"CRON_TZ=Local * * * * *":        "unknown time zone",
	"CRON_TZ=LOCAL * * * * *":        "unknown time zone",
	"CRON_TZ=localtime * * * * *":    "unknown time zone",
	"CRON_TZ=./UTC * * * * *":        "unknown time zone",
	"CRON_TZ=Mars/Olympus * * * * *": `unknown time zone "Mars/Olympus"`,
	"TZ=UTC TZ=UTC * * * * *":        "second field",
	"0 0 30 2 *":                     "never runs",
	"0 0 31 4,6,9,11 *":              "never runs",
	", * * * *":                      "minute field: a value is missing",
	"60 * * * *":                     `minute field: "60" is not a number from 0 to 59`,
	"*-5 * * * *":                    "minute field",
	"*/0 * * * *":                    "not a number from 1 to 60",
	"*/90 * * * *":                   "use @every",
	"0 */25 * * *":                   "hour field: step 25",
	"0 22-2 * * *":                   "runs backwards",
	"0 0 W * *":                      "day of month field: a value is missing",
	"0 0 1-5W * *":                   "day of month field",
	"0 0 30W 2 *":                    "never runs",
	"0 0 L-29 2 *":                   "never runs",
	"0 0 * * L":                      "as in 5L",
	"0 0 * * MON#6":                  "from 1 to 5",
	"0 0 * * 8#1":                    "from 0 to 7",
	"0 0 * * mondays":                "a name from SUN to SAT",
	"0 0 * ju *":                     "a name from JAN to DEC",
	"0 0 * * 8":                      "a name from SUN to SAT",
	"0 0 * * FRI-MON":                "runs backwards",
	"@reboot":                        "want @yearly",
	"@daily 9":                       "want @yearly",
	"@every":                         "needs an interval",
	"@every 0s":                      "at least 1s",
	"@every -5m":                     "at least 1s",
	"@every 1.5s":                    "whole seconds",
	"@every 87601h":                  "at most 87600h",

	strings.Repeat("1,", cron.MaxLength/2) + "1 * * * *": "longer than 1024 bytes",
}

func TestNext(t *testing.T) {
	t.Parallel()
	for _, test := range runs {
		schedule, err := cron.ParseNew(test.expr)
		require.NoError(t, err)
		var previous time.Time
		for i, text := range strings.Fields(test.times) {
			want, err := time.Parse(time.RFC3339, text)
			require.NoError(t, err)
			if i > 0 {
				assert.Equal(t, want.UTC(), schedule.Next(previous), "%q after %s", test.expr, previous)
			}
			previous = want
		}
	}
}

func TestWeekdays(t *testing.T) {
	t.Parallel()
	const everyDay = "Sun Mon Tue Wed Thu Fri Sat"
	sunday := time.Date(2027, time.January, 3, 0, 0, 0, 0, time.UTC)
	for field, want := range map[string]string{
		"0": "Sun", "7": "Sun", "7-7": "Sun", "sun-SUN": "Sun", "*/7": "Sun",
		"1-7": everyDay, "0-7": everyDay, "Mon-Sun": everyDay,
		"FRI-SUN": "Sun Fri Sat", "6,7": "Sun Sat", "7-2": "Sun Mon Tue",
		"1-7/2": "Sun Mon Wed Fri", "2-7/2": "Tue Thu Sat", "mon-fri": "Mon Tue Wed Thu Fri",
	} {
		schedule, err := cron.ParseNew("0 12 * * " + field)
		require.NoError(t, err)
		var days []string
		for run := schedule.Next(sunday); run.Before(sunday.AddDate(0, 0, 7)); run = schedule.Next(run) {
			days = append(days, run.Format("Mon"))
		}
		assert.Equal(t, want, strings.Join(days, " "), field)
	}
}

func TestParseNamesTheMistake(t *testing.T) {
	t.Parallel()
	for expr, want := range refusals {
		_, err := cron.ParseNew(expr)
		assert.ErrorContains(t, err, want, expr)
	}
}

func FuzzParse(f *testing.F) {
	for _, test := range runs {
		f.Add(test.expr, uint32(1_824_944_400))
	}
	for expr := range refusals {
		f.Add(expr, uint32(0))
	}
	f.Fuzz(func(t *testing.T, expr string, unix uint32) {
		schedule, err := cron.ParseNew(expr)
		if err != nil {
			return
		}
		after := time.Unix(int64(unix), 0)
		run := schedule.Next(after)
		require.True(t, run.After(after), "%s is not after %s", run, after)
		require.Equal(t, run, schedule.Next(run.Add(-time.Nanosecond)), "the run depends on when it is asked for")
	})
}

func BenchmarkParseAndNext(b *testing.B) {
	after := time.Date(2027, time.June, 1, 7, 0, 0, 0, time.UTC)
	for _, expr := range []string{"* * * * *", "CRON_TZ=Europe/Berlin 0 9 * * MON-FRI"} {
		b.Run(expr, func(b *testing.B) {
			for b.Loop() {
				schedule, err := cron.ParseNew(expr)
				if err != nil {
					b.Fatal(err)
				}
				schedule.Next(after)
			}
		})
	}
}
