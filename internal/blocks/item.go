// Package blocks is the history as the database keeps it.
//
// The history is copied in batches, each a run of its stream's entries. Within a batch,
// a message and its steps are one item. Items are packed in blocks, and a block is a
// document, which is compressed as a whole and indexed by its items' terms.
package blocks

import (
	"slices"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// UsualSteps is how many steps a message has that is delivered at its first attempt.
const UsualSteps = 3

// Step is an event, and where the stream had it.
type Step struct {
	Place Place
	// Earlier and Later count the entry's other events, so that cursors are the stream's.
	Earlier, Later int
	State          message.State
	Response       string // encoded, or empty
	NextAttempt    int64  // in Unix milliseconds, or zero
}

// IsFinal reports whether no step can follow.
func (s *Step) IsFinal() bool {
	return s.State == message.StateDelivered || s.State == message.StateFailed || s.State == message.StateCanceled
}

// Item is a message with its steps of one batch, oldest first.
type Item struct {
	// Message is as it was when the batch was copied. Only the item in which it ends keeps its body.
	Message *message.Message
	Steps   []Step
}

// Ends reports whether the message ended in this item.
func (i *Item) Ends() bool {
	return i.Steps[len(i.Steps)-1].IsFinal()
}

// Latest returns the last of one message's steps, with the response that led to it.
func Latest(steps []Step) Step {
	latest := steps[len(steps)-1]
	for _, step := range slices.Backward(steps) {
		if latest.Response == "" && step.Place == latest.Place {
			latest.Response = step.Response
		}
	}
	return latest
}

func (i *Item) addTerms(terms *message.TermSet) {
	if terms.AddToHistory(i.Message); i.Ends() && i.Message.Blob != nil {
		terms.AddBlob(i.Message.Blob)
	}
	for _, step := range i.Steps {
		terms.AddEvent(step.State)
	}
	// A search lists a message by its latest step, and one that it has left never will be.
	latest := Latest(i.Steps)
	if !latest.IsFinal() && i.Message.UpdatedAt.After(latest.Place.Time()) {
		return
	}
	var outcome struct { // a message.Response, without the cost of its headers
		Status  int    `msgpack:"s"`
		Failure string `msgpack:"f"`
	}
	if latest.Response != "" {
		_ = redisx.Decode(latest.Response, &outcome) // a damaged one is found by its phase alone
	}
	terms.AddStep(latest.State.Phase(), &message.Response{Status: outcome.Status, Failure: outcome.Failure})
}
