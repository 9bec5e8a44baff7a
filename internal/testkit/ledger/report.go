package ledger

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Check names one way to break a promise.
type Check string

// The checks.
const (
	Lost            Check = "lost"
	Duplicated      Check = "duplicated without a fault"
	StoredTwice     Check = "stored twice"
	StoredInPart    Check = "stored in part"
	OwnDuplicate    Check = "called its own duplicate"
	Early           Check = "early"
	OutOfOrder      Check = "out of FIFO order"
	OutOfSequence   Check = "out of a topic's sequence"
	OverParallelism Check = "over a flow's parallelism"
	OverRate        Check = "over a flow's rate"
	RetrySpent      Check = "retry spent without a failure"
	Garbled         Check = "unsigned or garbled"
	Refused         Check = "refused for good"
	LeftBehind      Check = "slots or dead letters left"
	Unlogged        Check = "missing from the logs"
	LoggedTwice     Check = "logged twice"
	Mislogged       Check = "logged unlike it happened"
	WrongLetters    Check = "dead letter missing or extra"
)

var checks = []Check{
	Lost, Duplicated, StoredTwice, StoredInPart, OwnDuplicate, Early, OutOfOrder, OutOfSequence,
	OverParallelism, OverRate, RetrySpent, Garbled, Refused, LeftBehind,
	Unlogged, LoggedTwice, Mislogged, WrongLetters,
}

// Violation counts the failures of one check, and describes the first.
type Violation struct {
	Count int
	First string
	// Messages are the numbers of the first few that it is about.
	Messages []int
}

// Violations holds the checks that failed.
type Violations map[Check]Violation

func (v Violations) add(check Check, format string, args ...any) {
	violation := v[check]
	if violation.Count++; violation.Count == 1 {
		violation.First = fmt.Sprintf(format, args...)
	}
	v[check] = violation
}

// addFor is add for a violation that is about one message. format goes on from its number.
func (v Violations) addFor(number int, check Check, format string, args ...any) {
	v.add(check, "message %d %s", number, fmt.Sprintf(format, args...))
	if violation := v[check]; len(violation.Messages) < suspectsPerCheck {
		violation.Messages = append(slices.Clip(violation.Messages), number)
		v[check] = violation
	}
}

// Progress counts messages.
type Progress struct {
	Acknowledged int
	Delivered    int
	// Failed ones were refused on every attempt, as planned.
	Failed int
	// Outstanding ones are acknowledged but neither delivered nor failed.
	Outstanding int
}

// Report is the verdict on a run.
type Report struct {
	Progress
	// Republished counts the messages that took more than one try to publish.
	Republished int
	// Duplicates counts further copies of attempts and of records, excused by a fault or not.
	Duplicates int
	// Events counts the entries of the logs that were checked.
	Events int
	// Kinds counts what was acknowledged, by the kind of request.
	Kinds [kindCount]KindCount
	// FurthestFromFault is the longest time between a duplicate and the fault nearest to it.
	FurthestFromFault time.Duration
	Violations        Violations
	Suspects          []Suspect
}

// KindCount counts one kind of request, those that took more than one try, and their messages.
type KindCount struct{ Requests, Republished, Messages, Duplicates int }

func (b *Book) countKinds() (kinds [kindCount]KindCount) {
	for _, e := range b.entries {
		if !e.acknowledged {
			continue
		}
		count := &kinds[e.Kind]
		count.Messages++
		if e.Position == 0 {
			count.Requests++
			if e.republished {
				count.Republished++
			}
		}
	}
	for _, d := range b.duplicates {
		kinds[b.entries[d.number].Kind].Duplicates++
	}
	return kinds
}

// Add counts another run in with this one, apart from its suspects.
func (r *Report) Add(other Report) {
	r.Acknowledged += other.Acknowledged
	r.Delivered += other.Delivered
	r.Failed += other.Failed
	r.Outstanding += other.Outstanding
	r.Republished += other.Republished
	r.Duplicates += other.Duplicates
	r.Events += other.Events
	r.FurthestFromFault = max(r.FurthestFromFault, other.FurthestFromFault)
	for kind, more := range other.Kinds {
		sum := r.Kinds[kind]
		r.Kinds[kind] = KindCount{sum.Requests + more.Requests, sum.Republished + more.Republished, sum.Messages + more.Messages, sum.Duplicates + more.Duplicates}
	}
	if r.Violations == nil {
		r.Violations = Violations{}
	}
	for check, more := range other.Violations {
		sum := r.Violations[check]
		r.Violations[check] = Violation{Count: sum.Count + more.Count, First: cmp.Or(sum.First, more.First)}
	}
}

// RequireClean fails the test if a check failed, or if there was nothing to check.
func (r Report) RequireClean(t testing.TB) {
	t.Helper()
	require.NoError(t, r.Err(), "\n%s", r)
}

// Err says which checks failed, or that there was nothing to check.
func (r Report) Err() error {
	if len(r.Violations) > 0 {
		return fmt.Errorf("the ledger found messages %q", slices.Sorted(maps.Keys(r.Violations)))
	}
	if r.Acknowledged == 0 {
		return fmt.Errorf("no message was acknowledged, and %d arrived", r.Delivered)
	}
	return nil
}

// String is a table of the counts.
func (r Report) String() string {
	var table strings.Builder
	row := func(name string, count int, note string) {
		fmt.Fprintln(&table, strings.TrimSpace(fmt.Sprintf("%-32s %9d  %s", name, count, note)))
	}
	row("acknowledged", r.Acknowledged, "")
	for kind, c := range r.Kinds {
		if c.Requests > 0 {
			row("in "+Kind(kind).String(), c.Messages, fmt.Sprintf("%d requests, %d sent again; %d duplicates", c.Requests, c.Republished, c.Duplicates))
		}
	}
	row("delivered", r.Delivered, "")
	row("failed, as planned", r.Failed, "")
	row("events in the logs", r.Events, "")
	row("published more than once", r.Republished, "")
	row("duplicates", r.Duplicates, fmt.Sprintf("at most %s from a fault", r.FurthestFromFault.Round(time.Millisecond)))
	for _, check := range checks {
		row(string(check), r.Violations[check].Count, r.Violations[check].First)
	}
	for _, suspect := range r.Suspects {
		fmt.Fprintln(&table, suspect.Story)
	}
	return table.String()
}
