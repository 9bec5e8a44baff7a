// Package cron parses cron expressions and works out when they next run.
//
// An expression is an optional zone (CRON_TZ=Europe/Berlin or TZ=…; UTC without
// one) followed by one of:
//
//   - five fields: minute, hour, day of month, month, weekday;
//   - six fields, the first being seconds;
//   - @yearly, @annually, @monthly, @weekly, @daily, @midnight or @hourly;
//   - @every and an interval, such as "@every 90m". It runs at each multiple of
//     the interval since the Unix epoch, whatever the zone.
//
// A field is a list of values, ranges and steps: "1,15", "MON-FRI", "*/10".
// Sunday is 0 or 7. When neither day field is "*" or "?", a day that matches
// either one runs: "0 0 */2 * 1" means odd days and also Mondays.
//
// A day may also be L (the last), L-2, LW (the last Monday to Friday) or 15W (the
// one nearest the 15th), and a weekday 5L (the last Friday) or MON#1 (the first).
//
// When a zone's clocks change, a schedule that runs in every hour carries on in
// real time. Any other runs times that were skipped once, as the gap ends, and
// times that repeat once, the first time round.
package cron

import (
	"errors"
	"fmt"
	"strings"
	"time"

	robfig "github.com/robfig/cron/v3"
)

const (
	// MaxLength is the length in bytes of the longest expression.
	MaxLength = 1024
	// MinInterval is the shortest interval of @every.
	MinInterval = time.Second
	// MaxInterval is the longest interval of @every.
	MaxInterval = 10 * 365 * 24 * time.Hour
)

var descriptors = map[string]string{
	"@yearly":   "0 0 1 1 *",
	"@annually": "0 0 1 1 *",
	"@monthly":  "0 0 1 * *",
	"@weekly":   "0 0 * * 0",
	"@daily":    "0 0 * * *",
	"@midnight": "0 0 * * *",
	"@hourly":   "0 * * * *",
}

var spaceAfterUnit = strings.NewReplacer("h ", "h", "m ", "m") // as in "1h 30m"

// Schedule is a parsed expression. It is safe for concurrent use.
type Schedule struct {
	interval int64 // seconds, for @every; otherwise spec and zone apply
	spec     *robfig.SpecSchedule
	zone     zone

	// These add to the days and weekdays of spec.
	movingDates, movingWeekdays []movingDay
}

// ParseNew reads a cron expression as it is submitted. It refuses one that would never run, and one
// that can only have been written for another scheduler.
func ParseNew(expr string) (*Schedule, error) { return read(expr, true) }

// Parse reads the expression of a schedule that exists. That may have "?"
// for "*" in any field, and must keep its times; see [Warning].
func Parse(expr string) (*Schedule, error) { return read(expr, false) }

func read(expr string, isNew bool) (*Schedule, error) {
	if len(expr) > MaxLength {
		return nil, fmt.Errorf("cron expression is longer than %d bytes", MaxLength)
	}
	schedule, err := parse(strings.Fields(expr), isNew)
	if err != nil {
		return nil, fmt.Errorf("cron expression %q: %w", expr, err)
	}
	return schedule, nil
}

func parse(all []string, isNew bool) (*Schedule, error) {
	zone, words, err := cutZone(all)
	if err != nil {
		return nil, err
	}
	if len(words) > 0 && strings.HasPrefix(words[0], "@") {
		name := strings.ToLower(words[0])
		if name == "@every" {
			return parseInterval(words[1:])
		}
		expansion, known := descriptors[name]
		if !known || len(words) > 1 {
			return nil, errors.New("want @yearly, @monthly, @weekly, @daily or @hourly alone, or @every and an interval")
		}
		words = strings.Fields(expansion)
	} else if isNew {
		if err := checkDialect(all[:len(all)-len(words)], words); err != nil {
			return nil, err
		}
	}
	schedule, err := parseFields(words)
	if err != nil {
		return nil, err
	}
	if !schedule.everRuns() {
		return nil, errors.New("it never runs: none of its months has such a day")
	}
	schedule.zone = zone
	return schedule, nil
}

func parseInterval(words []string) (*Schedule, error) {
	text := strings.ToLower(strings.Join(words, " "))
	interval, err := time.ParseDuration(spaceAfterUnit.Replace(text))
	switch {
	case err != nil:
		return nil, errors.New("@every needs an interval in h, m and s, such as 45s, 1h30m or 48h")
	case interval < MinInterval:
		return nil, fmt.Errorf("the interval must be at least %s", MinInterval)
	case interval > MaxInterval:
		return nil, fmt.Errorf("the interval must be at most %.0fh", MaxInterval.Hours())
	case interval%time.Second != 0:
		return nil, errors.New("the interval must be whole seconds")
	}
	return &Schedule{interval: int64(interval / time.Second)}, nil
}
