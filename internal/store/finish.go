package store

import (
	"cmp"
	"context"
	"errors"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/redisx/batch"
)

var finishes = groupCommit[finishRequest, redisx.Rejection](finishScript, finishGather)

// finishRequest is how an attempt ended, as lua/lib/attempts.lua takes it.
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
	return a.finishWith(ctx, lease, outcome, func(request *finishRequest, size batch.Size) error {
		rejection, err := finishes.Of(a).Do(ctx, *request, size)
		return cmp.Or(err, reasons.Err(rejection))
	})
}

// finishWith is Finish for a subject that records the attempt in a script of its own.
func (a *App) finishWith(ctx context.Context, lease Lease, outcome *message.Outcome, record func(*finishRequest, batch.Size) error) (held bool, err error) {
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
		Took:     redisx.CeilMilliseconds(outcome.Took),
		Wait:     redisx.CeilMilliseconds(outcome.Wait),
		Response: redisx.Encode(&response),
		Failure:  response.Cause(),
	}
	size := batch.Size{Count: 1, Bytes: len(request.Response)}
	if request.Callback, err = a.prepareCallback(ctx, outcome.Callback, &size); err != nil {
		return false, err
	}
	if request.FailureCallback, err = a.prepareCallback(ctx, outcome.FailureCallback, &size); err != nil {
		return false, err
	}

	err = record(&request, size)
	if errors.Is(err, redisx.ErrNotFound) {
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
