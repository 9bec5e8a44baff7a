package cron

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

var ordinals = []string{"first", "second", "third", "fourth", "fifth"}

// movingDay is an item such as L or MON#1, whose date depends on the month.
// robfig/cron has none of these.
type movingDay struct {
	words string
	// in returns its date in a month, which need not have such a date.
	in func(month) int
}

// month is the shape of one month of one year.
type month struct {
	length       int
	firstWeekday time.Weekday
}

func monthOf(t time.Time) month {
	first := time.Date(t.Year(), t.Month(), 1, 0, 0, 0, 0, time.UTC)
	return month{length: first.AddDate(0, 1, -1).Day(), firstWeekday: first.Weekday()}
}

// first returns the date of the month's first such weekday.
func (m month) first(weekday int) int { return 1 + (weekday-int(m.firstWeekday)+7)%7 }

// nearestWorkday returns the Monday to Friday nearest to date, within the month.
func (m month) nearestWorkday(date int) int {
	switch weekday := (m.firstWeekday + time.Weekday(date-1)) % 7; {
	case date > m.length:
		return date
	case weekday == time.Saturday && date == 1:
		return date + 2
	case weekday == time.Saturday:
		return date - 1
	case weekday == time.Sunday && date == m.length:
		return date - 2
	case weekday == time.Sunday:
		return date + 1
	}
	return date
}

// movingDay reads an item of the field, and returns nil for any other kind.
func (f field) movingDay(item string) (*movingDay, error) {
	switch f.name {
	case dayOfMonth:
		return f.movingDate(strings.ToUpper(item))
	case weekday:
		return f.movingWeekday(strings.ToUpper(item))
	}
	return nil, nil
}

func (f field) movingDate(item string) (*movingDay, error) {
	switch {
	case item == "L":
		return &movingDay{"the last day", func(m month) int { return m.length }}, nil
	case item == "LW":
		return &movingDay{"the last weekday", func(m month) int { return m.nearestWorkday(m.length) }}, nil
	case strings.HasPrefix(item, "L-"):
		back, err := field{min: 1, max: f.max - 1}.value(item[len("L-"):])
		return &movingDay{fmt.Sprintf("the last day but %d", back), func(m month) int { return m.length - back }}, err
	case strings.HasSuffix(item, "W"):
		date, err := f.value(strings.TrimSuffix(item, "W"))
		return &movingDay{"the weekday nearest day " + strconv.Itoa(date), func(m month) int { return m.nearestWorkday(date) }}, err
	}
	return nil, nil
}

func (f field) movingWeekday(item string) (*movingDay, error) {
	if name, nthText, found := strings.Cut(item, "#"); found {
		nth, err := field{min: 1, max: len(ordinals)}.value(nthText)
		if err != nil {
			return nil, fmt.Errorf("after #, %w", err)
		}
		n, err := f.value(name)
		words := fmt.Sprintf("the %s %s", ordinals[nth-1], time.Weekday(n%sunday))
		return &movingDay{words, func(m month) int { return m.first(n) + 7*(nth-1) }}, err
	}
	name, found := strings.CutSuffix(item, "L")
	if !found {
		return nil, nil
	}
	if name == "" {
		return nil, fmt.Errorf("%q needs a weekday before it, as in 5L for the last Friday; Saturday is SAT", item)
	}
	n, err := f.value(name)
	return &movingDay{"the last " + time.Weekday(n%sunday).String(), func(m month) int { return m.length - (m.length-m.first(n))%7 }}, err
}

// runsOn reports whether the day fields allow the date of a wall time. A field
// that is "*" or "?" leaves the choice to the other; otherwise either will do.
func (s *Schedule) runsOn(wall time.Time) bool {
	m := monthOf(wall)
	isToday := func(d movingDay) bool { return d.in(m) == wall.Day() }
	byDate := s.spec.Dom&(1<<wall.Day()) != 0 || slices.ContainsFunc(s.movingDates, isToday)
	byWeekday := s.spec.Dow&(1<<wall.Weekday()) != 0 || slices.ContainsFunc(s.movingWeekdays, isToday)
	if (s.spec.Dom|s.spec.Dow)&anyDay != 0 {
		return byDate && byWeekday
	}
	return byDate || byWeekday
}

// search returns the first matching wall time after the given one, or the zero
// time if the next five years have none.
func (s *Schedule) search(after time.Time) time.Time {
	if len(s.movingDates)+len(s.movingWeekdays) == 0 {
		return s.spec.Next(after)
	}
	daily := *s.spec
	daily.Dom, daily.Dow = ^uint64(0), ^uint64(0)
	for end := after.AddDate(searchYears, 0, 0); after.Before(end); {
		next := daily.Next(after)
		if s.runsOn(next) {
			return next
		}
		after = time.Date(next.Year(), next.Month(), next.Day(), 23, 59, 59, 0, time.UTC)
	}
	return time.Time{}
}

// everRuns looks through 28 years, in which each month takes every shape it can.
func (s *Schedule) everRuns() bool {
	for year := 2000; year < 2028; year += searchYears {
		if !s.search(time.Date(year, time.January, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
			return true
		}
	}
	return false
}
