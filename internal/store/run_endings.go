package store

import (
	"context"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/redisx/batch"
)

// CompleteRun ends the latest run with an id as a success, unless it has ended already.
func (a *App) CompleteRun(ctx context.Context, runID string, result message.Data) error {
	request := &runRequest{Op: "finish", ID: runID, Phase: message.RunSucceeded, Data: &result}
	err := a.include(ctx, request, &result, forceWhenFull)
	if err == nil {
		_, err = a.request(ctx, settlements.Of(a), request)
	}
	return err
}

// CancelRun cancels the run with a key, and reports whether it was live.
func (a *App) CancelRun(ctx context.Context, key string) (bool, error) {
	result, err := a.request(ctx, settlements.Of(a), &runRequest{Op: "finish", Key: key, Phase: message.RunCancelled})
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

// FinishInRun is Finish for a run's message, whose end may change the run in the same step.
func (a *App) FinishInRun(ctx context.Context, lease Lease, outcome *message.Outcome) (held bool, err error) {
	if outcome.ForOwner == nil {
		return a.Finish(ctx, lease, outcome)
	}
	return a.finishWith(ctx, lease, outcome, func(attempt *finishRequest, size batch.Size) error {
		return a.finishWithUpdate(ctx, attempt, size, outcome)
	})
}

func (a *App) finishWithUpdate(ctx context.Context, attempt *finishRequest, size batch.Size, outcome *message.Outcome) error {
	update := outcome.ForOwner.(*message.Sequel)
	request := &runRequest{Op: "attempt", Attempt: attempt, Key: update.Link.Key, Role: update.Link.Role, Step: update.Link.Step, size: size}
	switch update.Link.Role {
	case message.ThirdPartyCall:
		request.Data = new(update.Result)
		if err := a.include(ctx, request, request.Data, forceWhenFull); err != nil {
			return err
		}
	case message.FailureCallback:
		if request.Phase, request.Response = message.RunSucceeded, redisx.Encode(&outcome.Response); update.Failed {
			request.Phase = message.RunFailed
		}
	}
	_, err := a.request(ctx, settlements.Of(a), request)
	return err
}
