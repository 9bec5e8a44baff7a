package ledger

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Check names one way to break a promise.
type Check string

// The checks.
const (
	Lost            Check = "lost"
	Duplicated      Check = "duplicated without a fault"
	StoredTwice     Check = "stored twice"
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
	Lost, Duplicated, StoredTwice, OwnDuplicate, Early, OutOfOrder, OutOfSequence,
	OverParallelism, OverRate, RetrySpent, Garbled, Refused, LeftBehind,
	Unlogged, LoggedTwice, Mislogged, WrongLetters,
}

// Violation counts the failures of one check, and describes the first.
type Violation struct {
	Count int
	First string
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
	Events     int
	Violations Violations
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
	row("delivered", r.Delivered, "")
	row("failed, as planned", r.Failed, "")
	row("events in the logs", r.Events, "")
	row("published more than once", r.Republished, "")
	row("duplicates", r.Duplicates, "")
	for _, check := range checks {
		row(string(check), r.Violations[check].Count, r.Violations[check].First)
	}
	return table.String()
}
