package message

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	durationPart = regexp.MustCompile(`^(\d+(?:\.\d+)?) *(ms|s|m|h|d) *`)

	durationUnits = map[string]time.Duration{
		"ms": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": Day,
	}
)

// ParseDuration reads number-unit pairs such as "1d10h30m" or "1.5s", and
// refuses a total above limit.
func ParseDuration(text string, limit time.Duration) (time.Duration, error) {
	rest := strings.ToLower(strings.TrimSpace(text))
	if rest == "0" {
		return 0, nil
	}

	var total float64
	for {
		part := durationPart.FindStringSubmatch(rest)
		if part == nil {
			return 0, fmt.Errorf("%.40q is not a duration such as 30s or 1h30m (units: ms, s, m, h, d)", text)
		}
		// The pattern admits only numbers; one too large reads as +Inf.
		count, _ := strconv.ParseFloat(part[1], 64)
		total += count * float64(durationUnits[part[2]])
		if rest = rest[len(part[0]):]; rest == "" {
			break
		}
	}
	if total > float64(limit) {
		return 0, fmt.Errorf("%.40q is longer than the limit of %s", text, FormatDuration(limit))
	}
	return time.Duration(math.Round(total)), nil
}

// ParseDelay is ParseDuration for a wait that starts now. One below zero was
// computed from a time that has just gone by, and is no wait.
func ParseDelay(text string) (time.Duration, error) {
	if past, isPast := strings.CutPrefix(strings.TrimSpace(text), "-"); isPast {
		if _, err := ParseDuration(past, math.MaxInt64); err == nil {
			return 0, nil
		}
	}
	return ParseDuration(text, MaxDelay)
}

// FormatDuration writes a duration as ParseDuration reads it.
func FormatDuration(d time.Duration) string {
	if d%Day == 0 {
		return fmt.Sprintf("%dd", d/Day)
	}
	if d%time.Hour == 0 {
		return fmt.Sprintf("%dh", d/time.Hour)
	}
	return d.String()
}
