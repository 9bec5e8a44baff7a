package cron

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

const (
	// anyDay is the library's mark on a day field that was "*" or "?".
	anyDay = 1 << 63
	// maxListedTimes is the most times of day that are spelt out one by one.
	maxListedTimes = 6
)

// Location is the zone that the schedule's times are in.
func (s *Schedule) Location() *time.Location {
	if s.spec == nil {
		return time.UTC
	}
	return s.zone.location
}

// Describe says in English when the schedule runs, leaving out its zone.
func (s *Schedule) Describe() string {
	if s.spec == nil {
		return "Every " + describeInterval(s.interval)
	}
	times, isTimeOfDay := describeTimes(newSet(s.spec.Second, 0, 59), newSet(s.spec.Minute, 0, 59), newSet(s.spec.Hour, 0, 23))
	days := s.describeDays()
	if days == "" && isTimeOfDay {
		days = "every day"
	}
	if months := newSet(s.spec.Month, 1, 12); !months.isAll() {
		days += " in " + months.list(func(n int) string { return time.Month(n).String() })
	}
	text := strings.Join(strings.Fields(times+" "+days), " ")
	return strings.ToUpper(text[:1]) + text[1:]
}

func describeInterval(seconds int64) string {
	switch {
	case seconds%3600 == 0:
		return units(int(seconds/3600), "hour")
	case seconds%60 == 0:
		return units(int(seconds/60), "minute")
	}
	return units(int(seconds), "second")
}

func units(count int, unit string) string {
	if count == 1 {
		return unit
	}
	return fmt.Sprintf("%d %ss", count, unit)
}

func describeTimes(seconds, minutes, hours set) (text string, isTimeOfDay bool) {
	if len(seconds.values) == 1 && len(minutes.values)*len(hours.values) <= maxListedTimes {
		return "at " + timesOfDay(seconds.values[0], minutes, hours), true
	}

	var parts []string
	if !seconds.isZero() {
		parts = append(parts, seconds.describe("second"))
	}
	if len(parts) == 0 && minutes.isZero() {
		return hours.describeOnTheHour(), false
	}
	if len(parts) == 0 || !minutes.isAll() || seconds.step() == 0 {
		parts = append(parts, minutes.describe("minute"))
	}
	switch first, last := hours.values[0], hours.values[len(hours.values)-1]; {
	case hours.isAll() && minutes.step() > 0:
	case hours.step() > 0:
		parts = append(parts, "every "+units(hours.step(), "hour"))
	case last-first+1 == len(hours.values):
		parts = append(parts, fmt.Sprintf("from %02d:00 to %02d:59", first, last))
	default:
		parts = append(parts, "in hours "+hours.list(strconv.Itoa))
	}
	return strings.Join(parts, ", "), false
}

func timesOfDay(second int, minutes, hours set) string {
	var times []string
	for _, hour := range hours.values {
		for _, minute := range minutes.values {
			times = append(times, strings.TrimSuffix(fmt.Sprintf("%02d:%02d:%02d", hour, minute, second), ":00"))
		}
	}
	return sentenceList(times)
}

func (s *Schedule) describeDays() string {
	dates, weekdays := newSet(s.spec.Dom, 1, 31), newSet(s.spec.Dow, 0, 6)
	if eitherWillDo := (s.spec.Dom|s.spec.Dow)&anyDay == 0; eitherWillDo && (dates.isAll() || weekdays.isAll()) {
		return ""
	}
	var parts []string
	if !dates.isAll() && len(dates.values) > 0 {
		parts = append(parts, "on day "+dates.list(strconv.Itoa)+" of the month")
	}
	if !dates.isAll() && len(s.movingDates) > 0 {
		parts = append(parts, describeMoving(s.movingDates))
	}
	if !weekdays.isAll() && len(weekdays.values) > 0 {
		parts = append(parts, "on "+weekdays.list(func(n int) string { return time.Weekday(n).String() }))
	}
	if !weekdays.isAll() && len(s.movingWeekdays) > 0 {
		parts = append(parts, describeMoving(s.movingWeekdays))
	}
	return strings.Join(parts, " and also ")
}

func describeMoving(days []movingDay) string {
	words := make([]string, len(days))
	for i, day := range days {
		words[i] = day.words
	}
	return "on " + sentenceList(words) + " of the month"
}

// set is the values of one field, in order.
type set struct {
	values []int
	size   int // of the whole field
}

func newSet(bits uint64, least, most int) set {
	s := set{size: most - least + 1}
	for value := least; value <= most; value++ {
		if bits&(1<<value) != 0 {
			s.values = append(s.values, value)
		}
	}
	return s
}

func (s set) isAll() bool { return len(s.values) == s.size }

func (s set) isZero() bool { return len(s.values) == 1 && s.values[0] == 0 }

// step is the gap between values that start at zero and go evenly all the way round, or else zero.
func (s set) step() int {
	step := s.size / len(s.values)
	for i, value := range s.values {
		if value != i*step || step*len(s.values) != s.size || step == s.size {
			return 0
		}
	}
	return step
}

func (s set) describe(unit string) string {
	if s.step() > 0 {
		return "every " + units(s.step(), unit)
	}
	return "at " + unit + " " + s.list(strconv.Itoa)
}

func (s set) describeOnTheHour() string {
	if s.step() > 0 {
		return "every " + units(s.step(), "hour")
	}
	return "on the hour, " + s.list(func(hour int) string { return fmt.Sprintf("%02d:00", hour) })
}

// list names the values, with three or more in a row as a range.
func (s set) list(name func(int) string) string {
	var items []string
	for i := 0; i < len(s.values); i++ {
		last := i
		for last+1 < len(s.values) && s.values[last+1] == s.values[last]+1 {
			last++
		}
		if last-i < 2 {
			items = append(items, name(s.values[i]))
		} else {
			items, i = append(items, name(s.values[i])+" to "+name(s.values[last])), last
		}
	}
	return sentenceList(items)
}

func sentenceList(items []string) string {
	last := len(items) - 1
	if last == 0 {
		return items[0]
	}
	return strings.Join(items[:last], ", ") + " and " + items[last]
}
