package store

import (
	"context"
	"errors"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/store/batch"
)

type finishRequest struct {
	Lease           `msgpack:",inline"`
	Verdict         message.Verdict `msgpack:"verdict"`
	Contact         message.Contact `msgpack:"contact,omitempty"`
	Took            int64           `msgpack:"took,omitempty"`
	Wait            int64           `msgpack:"wait,omitempty"`
	Response        string          `msgpack:"response"`
	Failure         string          `msgpack:"failure,omitempty"` // the response's, which scripts cannot read
	Callback        *draft          `msgpack:"callback,omitempty"`
	FailureCallback *draft          `msgpack:"failure_callback,omitempty"`
}

// Finish records how an attempt ended and publishes its callbacks, as one step.
// It reports false, and changes nothing, if the lease is no longer held.
func (a *App) Finish(ctx context.Context, lease Lease, outcome *message.Outcome) (held bool, err error) {
	response := outcome.Response
	if outcome.Verdict == message.Succeeded {
		response = message.Response{Status: response.Status, Failure: response.Failure, RedirectedTo: response.RedirectedTo} // the rest would double the history
	}
	if response = a.FitResponse(&response); outcome.Verdict != message.Succeeded {
		copies := 2 // the history has it, and so may a dead letter
		if outcome.Callback != nil || outcome.FailureCallback != nil {
			copies += 3 // two callbacks at most, in base64
		}
		defer a.spendRoom(copies * response.Size())()
	}
	request := finishRequest{
		Lease:    lease,
		Verdict:  outcome.Verdict,
		Contact:  outcome.Contact,
		Took:     ceilMilliseconds(outcome.Took),
		Wait:     ceilMilliseconds(outcome.Wait),
		Response: encode(&response),
		Failure:  response.Cause(),
	}
	size := batch.Size{Count: 1, Bytes: len(request.Response)}
	if request.Callback, err = a.prepareCallback(ctx, outcome.Callback, &size); err != nil {
		return false, err
	}
	if request.FailureCallback, err = a.prepareCallback(ctx, outcome.FailureCallback, &size); err != nil {
		return false, err
	}

	var refused refusal
	if outcome.Sequel != nil {
		err = a.finishWithSequel(ctx, &request, size, outcome)
	} else if refused, err = a.finishes.Do(ctx, request, size); err == nil {
		err = refused.err()
	}
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

func (a *App) prepareCallback(ctx context.Context, callback *message.Draft, total *batch.Size) (*draft, error) {
	if callback == nil {
		return nil, nil
	}
	drafts, size, err := a.prepare(ctx, []*message.Draft{callback}, forceWhenFull)
	if err != nil {
		return nil, err
	}
	total.Count += size.Count
	total.Bytes += size.Bytes
	return &drafts[0], nil
}
