package store

import (
	"context"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/store/batch"
)

// CompleteRun ends the latest run with an id as a success, unless it has ended already.
func (a *App) CompleteRun(ctx context.Context, runID string, result message.Data) error {
	request := &runRequest{Op: "finish", ID: runID, Phase: message.RunSucceeded, Data: &result}
	err := a.include(ctx, request, &result, forceWhenFull)
	if err == nil {
		_, err = a.request(ctx, a.settlements, request)
	}
	return err
}

// CancelRun cancels the run with a key, and reports whether it was live.
func (a *App) CancelRun(ctx context.Context, key string) (bool, error) {
	result, err := a.request(ctx, a.settlements, &runRequest{Op: "finish", Key: key, Phase: message.RunCancelled})
	return result.Changed, err
}

// CallBackAgain sends a failed run's callback anew. It is ErrNotWaiting unless
// the last one failed or was cancelled.
func (a *App) CallBackAgain(ctx context.Context, key string, callback *message.Draft) (err error) {
	request := &runRequest{Op: "call_back", Key: key}
	if request.Callback, err = a.prepareCallback(ctx, callback, &request.size); err == nil {
		_, err = a.advance(ctx, request)
	}
	return err
}

// finishWithSequel is Finish for an attempt whose end also changes its run.
func (a *App) finishWithSequel(ctx context.Context, attempt *finishRequest, size batch.Size, outcome *message.Outcome) error {
	sequel := outcome.Sequel
	request := &runRequest{Op: "attempt", Attempt: attempt, Key: sequel.Link.Key, Role: sequel.Link.Role, Step: sequel.Link.Step, size: size}
	switch sequel.Link.Role {
	case message.ThirdPartyCall:
		request.Data = new(sequel.Result)
		if err := a.include(ctx, request, request.Data, forceWhenFull); err != nil {
			return err
		}
	case message.FailureCallback:
		if request.Phase, request.Response = message.RunSucceeded, encode(&outcome.Response); sequel.Failed {
			request.Phase = message.RunFailed
		}
	}
	_, err := a.request(ctx, a.settlements, request)
	return err
}
