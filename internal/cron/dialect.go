package cron

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	awsCron = regexp.MustCompile(`(?i)^cron ?\((.*)\)$`)
	awsRate = regexp.MustCompile(`(?i)^rate ?\( ?(\d{1,6}) (minute|hour|day)s? ?\)$`)
	years   = regexp.MustCompile(`^\d{4}\b`)
	// A number that is a weekday, rather than a step or what follows a #.
	weekdayNumber = regexp.MustCompile(`(?i)(^|[,-])0?([1-7])(L|\b)`)
)

// checkDialect refuses words that can only have been written for another
// scheduler, and says what to write here. The prefix is their zone, if any.
func checkDialect(prefix, words []string) error {
	text := strings.Join(words, " ")
	if rate := awsRate.FindStringSubmatch(text); rate != nil {
		return fmt.Errorf("this is an AWS rate; here, write %q", everyInterval(rate[1], strings.ToLower(rate[2])))
	}
	call := awsCron.FindStringSubmatch(text)
	if call != nil {
		words = strings.Fields(call[1])
	}
	switch {
	case len(words) == 6 && (call != nil || years.MatchString(words[5]) || words[5] == "*" && (words[2] == "?") != (words[4] == "?")):
		return suggest("this is AWS's form, whose sixth field is a year", prefix, words)
	case len(words) == 7 && (years.MatchString(words[6]) || words[6] == "*") && !strings.Contains(words[0], "="):
		if words[0] == "0" {
			words = words[1:]
		}
		return suggest("this is Quartz's form, whose seventh field is a year", prefix, words)
	case len(words) == 5 || len(words) == 6:
		return checkQuestionMarks(prefix, words)
	}
	return nil
}

func everyInterval(count, unit string) string {
	if unit == "day" {
		days, _ := strconv.Atoi(count) // the pattern allows only digits
		return fmt.Sprintf("@every %dh", 24*days)
	}
	return "@every " + count + unit[:1]
}

func checkQuestionMarks(prefix, words []string) error {
	for i, f := range fields[len(fields)-len(words):] {
		if f.name != dayOfMonth && f.name != weekday && strings.Contains(words[i], "?") {
			return fmt.Errorf("%s field: ? stands only for a day or a weekday; for every %[1]s, write %q", f.name, withStars(prefix, words))
		}
	}
	return nil
}

func withStars(prefix, words []string) string {
	return strings.ReplaceAll(strings.Join(slices.Concat(prefix, words), " "), "?", "*")
}

// suggest translates fields that end in a weekday, counted from Sunday as 1, and a year.
func suggest(dialect string, prefix, words []string) error {
	last := len(words) - 2
	weekdays, year := renumberWeekdays(words[last]), words[last+1]
	translated := append(slices.Clone(words[:last]), weekdays)

	advice := fmt.Sprintf("%s; here, write %q", dialect, withStars(prefix, translated))
	if weekdays != words[last] {
		advice += " (Sunday is 1 there, and 0 here)"
	}
	if year != "*" {
		advice += ", which runs in every year"
	}
	if _, err := parseFields(translated); err != nil {
		return fmt.Errorf("%s, and correct its %w", advice, err)
	}
	return errors.New(advice)
}

func renumberWeekdays(text string) string {
	if strings.EqualFold(text, "L") {
		return "SAT"
	}
	return weekdayNumber.ReplaceAllStringFunc(text, func(match string) string {
		parts := weekdayNumber.FindStringSubmatch(match)
		n := int(parts[2][0] - '1')
		if parts[3] != "" {
			return parts[1] + strconv.Itoa(n) + "L"
		}
		return parts[1] + weekdayNames[n][:shortName]
	})
}

// Warning says why a stored expression would be refused as a new one, and when
// it runs all the same. It is empty for any other expression.
func Warning(expr string) string {
	if !strings.Contains(expr, "?") { // nothing else that can be stored is refused
		return ""
	}
	schedule, err := Parse(expr)
	if err != nil {
		return ""
	}
	if _, err = parse(strings.Fields(expr), true); err == nil {
		return ""
	}
	return fmt.Sprintf("The expression is read as %q, which may not be what was meant: %v.", schedule.Describe(), err)
}
