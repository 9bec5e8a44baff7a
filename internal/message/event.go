package message

import "time"

// State names a step in a message's history. The names are QStash's.
type State string

// The steps. Error follows a failed attempt, and is followed by Retry or Failed.
const (
	StateCreated         State = "CREATED"
	StateActive          State = "ACTIVE"
	StateDelivered       State = "DELIVERED"
	StateError           State = "ERROR"
	StateRetry           State = "RETRY"
	StateFailed          State = "FAILED"
	StateCancelRequested State = "CANCEL_REQUESTED"
	StateCanceled        State = "CANCELED"
)

// StateMoved is a change to a waiting message's due time. QStash has no such
// state and its SDKs reject one, so only a message's timeline shows it.
const StateMoved State = "MOVED"

// States lists every State that a log can show.
var States = []State{
	StateCreated, StateActive, StateDelivered, StateError, StateRetry, StateFailed, StateCancelRequested, StateCanceled,
}

// Phase is where the step leaves its message.
func (s State) Phase() Phase {
	switch s {
	case StateActive:
		return InFlight
	case StateDelivered:
		return Delivered
	case StateFailed:
		return Dead
	case StateCancelRequested:
		return Cancelling
	case StateCanceled:
		return Cancelled
	}
	return Waiting
}

// Event is one step in a message's history.
type Event struct {
	Time        time.Time
	State       State
	Message     *Message
	Response    *Response // of a Delivered or Error step
	NextAttempt time.Time // of a Created, Moved or Retry step
}
