package message

import "time"

// Verdict is what an attempt means for its message.
type Verdict string

// The verdicts on an attempt.
const (
	Succeeded  Verdict = "succeeded"
	TryAgain   Verdict = "try-again"   // spends a retry
	GiveUp     Verdict = "give-up"     // makes a dead letter
	HandedBack Verdict = "handed-back" // the attempt was cut short by us, and does not count
)

// Outcome is a judged attempt.
type Outcome struct {
	Verdict  Verdict
	Wait     time.Duration // before the next attempt
	Response Response

	// The callbacks that the attempt calls for, if any.
	Callback, FailureCallback *Draft
}
