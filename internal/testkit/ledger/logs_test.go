package ledger

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

const (
	delivered = "CREATED ACTIVE DELIVERED"
	retried   = "CREATED ACTIVE ERROR RETRY ACTIVE DELIVERED"
	retaken   = "CREATED ACTIVE RETRY ACTIVE DELIVERED"
	failed    = "CREATED ACTIVE ERROR RETRY ACTIVE ERROR FAILED"
)

// logOf makes up the events of message 0, a millisecond apart.
func logOf(states string) (events []Event) {
	for i, state := range strings.Fields(states) {
		events = append(events, Event{"msg_0", state, int64(i), []byte(body(0)), stateStatuses[state]})
	}
	return events
}

func changed(events []Event, change func(last *Event)) []Event {
	change(&events[len(events)-1])
	return events
}

func TestEachFaultOfTheLogsIsFound(t *testing.T) {
	t.Parallel()
	const clean Check = ""
	once, always := Plan{FailsOnce: true}, Plan{FailsAlways: true}
	letter := DeadLetter{"msg_0", body(0), http.StatusInternalServerError}
	for name, c := range map[string]struct {
		want    Check
		plan    Plan
		repeats int // of the last attempt
		events  []Event
		letters []DeadLetter
	}{
		"delivered":            {clean, Plan{}, 0, logOf(delivered), nil},
		"retried":              {clean, once, 0, logOf(retried), nil},
		"failed":               {clean, always, 0, logOf(failed), []DeadLetter{letter}},
		"repeated":             {clean, Plan{}, 1, logOf(retaken), nil},
		"taken but never sent": {clean, Plan{}, 0, logOf(retaken), nil},

		"no log":                         {Unlogged, Plan{}, 0, nil, nil},
		"no CREATED":                     {Unlogged, Plan{}, 0, logOf(delivered)[1:], nil},
		"no end":                         {Unlogged, Plan{}, 0, logOf(delivered)[:2], nil},
		"no ERROR":                       {Unlogged, once, 0, logOf(retaken), nil},
		"a repeat left out":              {Unlogged, Plan{}, 1, logOf(delivered), nil},
		"a repeat under another attempt": {Unlogged, once, 1, logOf("CREATED ACTIVE RETRY ACTIVE ERROR RETRY ACTIVE DELIVERED"), nil},

		"an event twice":       {LoggedTwice, Plan{}, 0, slices.Concat(logOf(delivered)[:2], logOf(delivered)[1:]), nil},
		"a lost attempt twice": {LoggedTwice, Plan{}, 0, slices.Concat(logOf(retaken)[:3], logOf(retaken)[1:]), nil},
		"the whole log twice":  {LoggedTwice, Plan{}, 0, logOf(delivered + " " + delivered), nil},
		"two ends":             {LoggedTwice, Plan{}, 0, logOf(delivered + " FAILED"), nil},

		"a failure that never was": {Mislogged, Plan{}, 0, logOf(retried), nil},
		"the wrong end":            {Mislogged, Plan{}, 0, logOf("CREATED ACTIVE FAILED"), nil},
		"another body":             {Mislogged, Plan{}, 0, changed(logOf(delivered), func(e *Event) { e.Body = nil }), nil},
		"another status":           {Mislogged, Plan{}, 0, changed(logOf(delivered), func(e *Event) { e.ResponseStatus = 0 }), nil},
		"another message":          {Mislogged, Plan{}, 0, changed(logOf(delivered+" CREATED"), func(e *Event) { e.MessageID = "msg_1" }), nil},

		"no dead letter":             {WrongLetters, always, 0, logOf(failed), nil},
		"a dead letter twice":        {WrongLetters, always, 0, logOf(failed), []DeadLetter{letter, letter}},
		"a dead letter of no body":   {WrongLetters, always, 0, logOf(failed), []DeadLetter{{"msg_0", "", letter.ResponseStatus}}},
		"a dead letter of a success": {WrongLetters, Plan{}, 0, logOf(delivered), []DeadLetter{letter}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := story{NewBook(1)}
			s.faultAt(time.Second)
			s.publish(c.plan, 0)
			for i := range 1 + c.plan.lastAttempt() + c.repeats {
				s.arrive(0, min(i, c.plan.lastAttempt()), time.Duration(i)*time.Second)
			}

			s.JudgeLogs(slices.Values(c.events))
			s.JudgeDeadLetters(slices.Values(c.letters))

			if report := s.Report(); c.want == clean {
				assert.NoError(t, report.Err(), "\n%s", report)
			} else {
				assert.Equal(t, []Check{c.want}, slices.Collect(maps.Keys(report.Violations)), "\n%s", report)
			}
		})
	}
}
