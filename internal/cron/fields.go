package cron

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	robfig "github.com/robfig/cron/v3"
)

// field is one position in an expression. robfig/cron reads some mistakes as
// valid (an empty list, "*-5", "*/90" minutes) and lacks weekday 7, so each
// field is checked and rewritten before the library sees it.
type field struct {
	name     string
	min, max int
	names    []string // of min, min+1 and so on
}

const (
	dayOfMonth = "day of month"
	weekday    = "weekday"
	sunday     = 7
	// shortName is the fewest letters that name a month or a weekday.
	shortName = 3
)

var (
	monthNames   = strings.Fields("JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER")
	weekdayNames = strings.Fields("SUNDAY MONDAY TUESDAY WEDNESDAY THURSDAY FRIDAY SATURDAY")

	fields = []field{
		{name: "second", max: 59},
		{name: "minute", max: 59},
		{name: "hour", max: 23},
		{name: dayOfMonth, min: 1, max: 31},
		{name: "month", min: 1, max: 12, names: monthNames},
		{name: weekday, max: sunday, names: weekdayNames},
	}
	parser = robfig.NewParser(robfig.Second | robfig.Minute | robfig.Hour | robfig.Dom | robfig.Month | robfig.Dow)
)

// parseFields returns a schedule, without its zone, that matches wall-clock times labelled UTC.
func parseFields(words []string) (*Schedule, error) {
	if len(words) == len(fields)-1 {
		words = append([]string{"0"}, words...)
	}
	if len(words) != len(fields) {
		return nil, fmt.Errorf("want 5 fields (minute, hour, day of month, month, weekday), or 6 with seconds first; found %d", len(words))
	}
	plain, moving := make([]string, len(fields)), map[string][]movingDay{}
	for i, field := range fields {
		items, days, err := field.read(words[i])
		if err != nil {
			return nil, fmt.Errorf("%s field: %w", field.name, err)
		}
		plain[i] = strings.Join(items, ",")
		if len(days) > 0 {
			moving[field.name] = days
			plain[i] += "," // To the library, a list of nothing matches nothing.
		}
	}
	parsed, err := parser.Parse(strings.Join(plain, " "))
	if err != nil {
		return nil, fmt.Errorf("read fields: %w", err)
	}
	spec := parsed.(*robfig.SpecSchedule) //nolint:errcheck,forcetypeassert // Only descriptors yield another type.
	spec.Location = time.UTC
	return &Schedule{spec: spec, movingDates: moving[dayOfMonth], movingWeekdays: moving[weekday]}, nil
}

// read splits a list into the items that the library can match, and the rest.
func (f field) read(list string) (plain []string, moving []movingDay, _ error) {
	for item := range strings.SplitSeq(list, ",") {
		day, err := f.movingDay(item)
		if err != nil {
			return nil, nil, err
		}
		if day != nil {
			moving = append(moving, *day)
			continue
		}
		if item, err = f.rewrite(item); err != nil {
			return nil, nil, err
		}
		plain = append(plain, item)
	}
	return plain, moving, nil
}

// rewrite checks one item of a list and returns it in the library's syntax.
func (f field) rewrite(item string) (string, error) {
	span, stepText, hasStep := strings.Cut(item, "/")
	step := 1
	if hasStep {
		var err error
		if step, err = f.step(stepText); err != nil {
			return "", err
		}
	}
	if span == "*" || span == "?" {
		return item, nil
	}

	firstText, lastText, isRange := strings.Cut(span, "-")
	first, err := f.value(firstText)
	if err != nil {
		return "", err
	}
	if !isRange {
		if f.name == weekday && first == sunday {
			first = 0
		}
		return strconv.Itoa(first) + item[len(span):], nil
	}
	last, err := f.value(lastText)
	if err != nil {
		return "", err
	}
	if f.name == weekday {
		first, last = placeSunday(first, last)
	}
	if first > last {
		return "", fmt.Errorf("range %q runs backwards; write it as two ranges", span)
	}
	if f.name == weekday {
		return listWeekdays(first, last, step), nil
	}
	return fmt.Sprintf("%d-%d/%d", first, last, step), nil
}

// placeSunday numbers Sunday so that a range such as FRI-SUN or 7-2 runs forwards.
func placeSunday(first, last int) (int, int) {
	switch {
	case first > 0 && last == 0:
		return first, sunday
	case first == sunday && last < sunday:
		return 0, last
	}
	return first, last
}

func listWeekdays(first, last, step int) string {
	var days []string
	for day := first; day <= last; day += step {
		days = append(days, strconv.Itoa(day%sunday))
	}
	return strings.Join(days, ",")
}

func (f field) value(text string) (int, error) {
	if text == "" {
		return 0, errors.New("a value is missing")
	}
	if n, err := strconv.Atoi(text); err == nil && f.min <= n && n <= f.max {
		return n, nil
	}
	isNamed := func(name string) bool { return strings.HasPrefix(name, strings.ToUpper(text)) }
	if i := slices.IndexFunc(f.names, isNamed); i >= 0 && len(text) >= shortName {
		return f.min + i, nil
	}
	if f.names == nil {
		return 0, fmt.Errorf("%q is not a number from %d to %d", text, f.min, f.max)
	}
	return 0, fmt.Errorf("%q is not a number from %d to %d or a name from %s to %s",
		text, f.min, f.max, f.names[0][:shortName], f.names[len(f.names)-1][:shortName])
}

func (f field) step(text string) (int, error) {
	size := f.max - f.min + 1
	if f.name == weekday {
		size-- // Sunday has two numbers.
	}
	step, err := strconv.Atoi(text)
	switch {
	case err != nil || step < 1:
		return 0, fmt.Errorf("step %q is not a number from 1 to %d", text, size)
	case step > size:
		return 0, fmt.Errorf(`step %d is larger than the field's %d values; for a longer interval use @every, as in "@every 90m"`, step, size)
	}
	return step, nil
}
