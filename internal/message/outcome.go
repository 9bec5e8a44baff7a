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

// Contact is how far an attempt got. It is empty if the attempt says nothing
// about its destination.
type Contact string

// The kinds of contact.
const (
	Answered    Contact = "answered"    // with any status
	Throttled   Contact = "throttled"   // answered only to say when to come back
	Silent      Contact = "silent"      // connected, but no response came
	Unreachable Contact = "unreachable" // no connection
)

// Outcome is a judged attempt.
type Outcome struct {
	Verdict  Verdict
	Contact  Contact
	Took     time.Duration // zero if no request was made
	Wait     time.Duration // before the next attempt
	Response Response
	// Incomplete is why a callback cannot have all of a 2xx's body.
	Incomplete string

	// The callbacks that the attempt calls for, if any.
	Callback, FailureCallback *Draft
	// ForOwner is what the message's owner is to record with the attempt.
	ForOwner any
}
