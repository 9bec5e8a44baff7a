package ledger

import (
	"iter"
	"net/http"
	"regexp"
	"strings"
	"time"
)

// Event is an entry of the logs.
type Event struct {
	MessageID, State string
	Time             int64
	Body             []byte
	ResponseStatus   int
}

// DeadLetter is an entry of the list of dead letters.
type DeadLetter struct {
	MessageID, Body string
	ResponseStatus  int
}

// A message's log is kept as a letter for each event, so that a million fit in memory.
var (
	stateLetters  = map[string]string{"CREATED": "C", "ACTIVE": "A", "ERROR": "E", "RETRY": "R", "DELIVERED": "D", "FAILED": "F"}
	stateStatuses = map[string]int{"ERROR": http.StatusInternalServerError, "DELIVERED": http.StatusOK}
	// An attempt that a node gave back or lost is an ACTIVE and a RETRY. It may never have been sent.
	lostAttempts = regexp.MustCompile(`(AR)+A`)
)

// wantedLog is the log of a message that met no fault.
func (p Plan) wantedLog() string {
	switch {
	case p.FailsAlways:
		return "CAERAEF"
	case p.FailsOnce:
		return "CAERAD"
	default:
		return "CAD"
	}
}

// JudgeLogs compares the whole of an app's logs, oldest first, with what was
// published and received. No message may be under way.
func (b *Book) JudgeLogs(events iter.Seq[Event]) {
	numberOf := b.numbers()
	logs, latest, count := make([]string, len(b.entries)), make([]int64, len(b.entries)), 0
	for event := range events {
		count++
		number, known := numberOf(event.MessageID)
		letter := stateLetters[event.State]
		switch {
		case !known || letter == "" || b.Plan(number).Kind == Webhook:
			b.Violate(Mislogged, "nothing called for %s of %s at %s", event.State, event.MessageID, time.UnixMilli(event.Time).Format(ClockFormat))
		case event.Time < latest[number] || strings.HasSuffix(logs[number], letter):
			b.violateFor(number, LoggedTwice, "has %s again after %s", event.State, logs[number])
		default:
			logs[number], latest[number] = logs[number]+letter, event.Time
			if status, hasOne := stateStatuses[event.State]; string(event.Body) != b.Plan(number).body(number) || (hasOne && event.ResponseStatus != status) {
				b.violateFor(number, Mislogged, "has %s with status %d and body %q", event.State, event.ResponseStatus, event.Body)
			}
		}
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	b.events = count
	furtherCopies := map[[2]int]int{}
	for _, d := range b.duplicates {
		furtherCopies[[2]int{d.number, d.retried}]++
	}
	for number, e := range b.entries {
		if e.acknowledged && e.Kind != Webhook {
			b.judgeLog(number, logs[number], func(retried int) int { return 1 + furtherCopies[[2]int{number, retried}] })
		}
	}
}

// judgeLog wants the planned events, and an ACTIVE for each copy of an attempt that arrived.
func (b *Book) judgeLog(number int, log string, copies func(retried int) int) {
	e := b.entries[number]
	wanted, got := e.wantedLog(), lostAttempts.ReplaceAllString(log, "A")
	switch {
	case strings.Count(log, "C") > 1 || strings.Count(log, "D")+strings.Count(log, "F") > 1:
		b.violations.addFor(number, LoggedTwice, "has the log %s", log)
	case len(got) < len(wanted):
		b.violations.addFor(number, Unlogged, "has the log %q, not %s", log, wanted)
	case got != wanted:
		b.violations.addFor(number, Mislogged, "has the log %s, not %s", log, wanted)
	default:
		for retried, part := range strings.Split(log, "E")[:e.lastAttempt()+1] {
			if strings.Count(part, "A") < copies(retried) {
				b.violations.addFor(number, Unlogged, "had attempt %d come %d times, but its log is %s", retried, copies(retried), log)
			}
		}
	}
}

// JudgeDeadLetters wants one for each message that failed, and no other.
func (b *Book) JudgeDeadLetters(letters iter.Seq[DeadLetter]) {
	numberOf, seen := b.numbers(), map[int]bool{}
	for letter := range letters {
		number, known := numberOf(letter.MessageID)
		switch {
		case !known || !b.Plan(number).FailsAlways:
			b.Violate(WrongLetters, "%s is a dead letter, but never failed", letter.MessageID)
			continue
		case seen[number]:
			b.violateFor(number, WrongLetters, "is a dead letter twice")
		case letter.Body != b.Plan(number).body(number) || letter.ResponseStatus != http.StatusInternalServerError:
			b.violateFor(number, WrongLetters, "has a dead letter with status %d and body %q", letter.ResponseStatus, letter.Body)
		}
		seen[number] = true
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	for number, e := range b.entries {
		if e.acknowledged && e.FailsAlways && !seen[number] {
			b.violations.addFor(number, WrongLetters, "failed, but is no dead letter")
		}
	}
}

// numbers returns a way to find the messages so far by their ids.
func (b *Book) numbers() func(id string) (number int, known bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	byID := make(map[string]int, b.progress.Acknowledged)
	for number, e := range b.entries {
		if e.id != "" {
			byID[e.id] = number
		}
	}
	return func(id string) (int, bool) {
		number, known := byID[id]
		return number, known
	}
}
