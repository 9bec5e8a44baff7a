package queue

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/redisx/batch"
)

// maxKeptSuccess is how much the history keeps of a 2xx's headers and body. Every message has one.
const maxKeptSuccess = 4 << 10

var finishes = GroupCommit[Attempt, redisx.Rejection](FinishScript, FinishGather)

// Attempt is how an attempt ended, as lua/lib/attempts.lua takes it.
type Attempt struct {
	Lease           `msgpack:",inline"`
	Verdict         message.Verdict `msgpack:"verdict"`
	Contact         message.Contact `msgpack:"contact,omitempty"`
	Took            int64           `msgpack:"took,omitempty"`
	Wait            int64           `msgpack:"wait,omitempty"`
	Response        string          `msgpack:"response"`
	Failure         string          `msgpack:"failure,omitempty"` // the response's, which scripts cannot read
	Callback        *EncodedDraft   `msgpack:"callback,omitempty"`
	FailureCallback *EncodedDraft   `msgpack:"failure_callback,omitempty"`
}

// Finish records how an attempt ended and publishes its callbacks, as one step.
// It reports false, and changes nothing, if the lease is no longer held.
func Finish(ctx context.Context, app *apps.App, lease Lease, outcome *message.Outcome) (held bool, err error) {
	return FinishWith(ctx, app, lease, outcome, maxKeptSuccess, func(request *Attempt, size batch.Size) error {
		rejection, err := finishes.Of(app).Do(ctx, *request, size)
		return cmp.Or(err, Reasons.Err(rejection))
	})
}

// FinishWith is Finish for a subject that records the attempt in a script of its own.
// The history gets keptOfSuccess bytes of a 2xx's headers and body.
func FinishWith(ctx context.Context, app *apps.App, lease Lease, outcome *message.Outcome, keptOfSuccess int, record func(*Attempt, batch.Size) error) (held bool, err error) {
	var response message.Response
	copies, reported := 1, 0
	if outcome.Verdict == message.Succeeded {
		response = outcome.Response.Start(min(keptOfSuccess, app.ResponseLimit()))
		if outcome.Callback != nil {
			reported = len(outcome.Callback.Body)
		}
	} else {
		response, copies = app.FitResponse(&outcome.Response), 2 // the history has it, and so may a dead letter
		if outcome.Callback != nil || outcome.FailureCallback != nil {
			copies += 3 // two callbacks at most, in base64
		}
	}
	defer app.CountResponses(copies*response.Size() + reported)()
	request := Attempt{
		Lease:    lease,
		Verdict:  outcome.Verdict,
		Contact:  outcome.Contact,
		Took:     redisx.CeilMilliseconds(outcome.Took),
		Wait:     redisx.CeilMilliseconds(outcome.Wait),
		Response: redisx.Encode(&response),
		Failure:  response.Cause(),
	}
	size := batch.Size{Count: 1, Bytes: len(request.Response)}
	if request.Callback, err = PrepareCallback(ctx, app, outcome.Callback, &size); err != nil {
		return false, err
	}
	if request.FailureCallback, err = PrepareCallback(ctx, app, outcome.FailureCallback, &size); err != nil {
		return false, err
	}

	err = record(&request, size)
	if errors.Is(err, redisx.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// PrepareCallback is Prepare for a callback, which may be nil and is stored even in a full store.
func PrepareCallback(ctx context.Context, app *apps.App, callback *message.Draft, total *batch.Size) (*EncodedDraft, error) {
	if callback == nil {
		return nil, nil
	}
	drafts, size, err := Prepare(ctx, app, []*message.Draft{callback}, ForceWhenFull)
	if err != nil {
		return nil, err
	}
	total.Count += size.Count
	total.Bytes += size.Bytes
	return &drafts[0], nil
}

// FinishAll gives the same outcome to messages that a client has fetched, and reports which leases
// were still held.
func FinishAll(ctx context.Context, app *apps.App, leases []Lease, outcome *message.Outcome) (held []bool, err error) {
	response := redisx.Encode(&outcome.Response)
	for page := range slices.Chunk(leases, redisx.ScriptLimit.Count) {
		requests := make([]Attempt, len(page))
		for i, lease := range page {
			requests[i] = Attempt{Lease: lease, Verdict: outcome.Verdict, Wait: redisx.CeilMilliseconds(outcome.Wait), Response: response}
		}
		var results []redisx.Rejection
		if _, err := RunAndClaim(ctx, app, FinishScript, requests, &results, Capacity{}); err != nil {
			return nil, err
		}
		for _, refused := range results {
			held = append(held, refused == "")
		}
	}
	return held, nil
}
