package message

import (
	"slices"
	"time"
)

// Filter selects messages. Its fields combine with AND and each field's values
// with OR, so the zero Filter selects everything.
type Filter struct {
	MessageIDs []string
	URLs       []string
	Schedules  []string
	CallerIPs  []string
	Statuses   []int

	// From and To are inclusive. What they apply to depends on what is listed.
	From, To time.Time
}

// Matches judges the fields that describe the message itself.
func (f *Filter) Matches(m *Message) bool {
	return allows(f.MessageIDs, m.ID) &&
		allows(f.URLs, m.URL) &&
		allows(f.Schedules, m.ScheduleID) &&
		allows(f.CallerIPs, m.CallerIP)
}

// MatchesDeadLetter judges a dead letter's message and last response.
func (f *Filter) MatchesDeadLetter(letter *DeadLetter) bool {
	return f.Matches(letter.Message) && allows(f.Statuses, letter.Response.Status)
}

func allows[T comparable](wanted []T, value T) bool {
	return len(wanted) == 0 || slices.Contains(wanted, value)
}
