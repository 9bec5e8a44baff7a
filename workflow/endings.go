package workflow

import (
	"context"
	"errors"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/redisx/batch"
)

// Complete ends the latest run with an id as a success, unless it has ended already.
func Complete(ctx context.Context, app *apps.App, runID string, result Data) error {
	request := &runRequest{Op: "finish", ID: runID, Phase: RunSucceeded, Data: &result}
	err := include(ctx, app, request, &result, queue.ForceWhenFull)
	if err == nil {
		_, err = sendRequest(ctx, app, endings.Of(app), request)
	}
	if errors.Is(err, redisx.ErrNotFound) {
		_, err = Latest(ctx, app, runID) // it may have ended, and moved
	}
	return err
}

// Cancel cancels the run with a key, and reports whether it was live.
func Cancel(ctx context.Context, app *apps.App, key string) (bool, error) {
	result, err := sendRequest(ctx, app, endings.Of(app), &runRequest{Op: "finish", Key: key, Phase: RunCancelled})
	if errors.Is(err, redisx.ErrNotFound) {
		_, err = GetWithoutEntries(ctx, app, key) // it may have ended, and moved
	}
	return result.Changed, err
}

// resendCallback sends a failed run's callback anew. It is ErrNotWaiting unless
// the last one failed or was cancelled.
func resendCallback(ctx context.Context, app *apps.App, run *Run, callback *message.Draft) (err error) {
	request := &runRequest{Op: "call_back"}
	if err := request.aimAt(ctx, app, run); err != nil {
		return err
	}
	if request.Callback, err = queue.PrepareCallback(ctx, app, callback, &request.size); err == nil {
		_, err = advance(ctx, app, request)
	}
	return err
}

// Finish is Finish for a run's message, whose end may change the run in the same step.
func Finish(ctx context.Context, app *apps.App, lease queue.Lease, outcome *message.Outcome) (held bool, err error) {
	if outcome.ForOwner == nil {
		return queue.Finish(ctx, app, lease, outcome)
	}
	// The history gets only the status of a 2xx, as the run keeps what it needs of the rest.
	return queue.FinishWith(ctx, app, lease, outcome, 0, func(attempt *queue.Attempt, size batch.Size) error {
		return finishWithUpdate(ctx, app, attempt, size, outcome)
	})
}

func finishWithUpdate(ctx context.Context, app *apps.App, attempt *queue.Attempt, size batch.Size, outcome *message.Outcome) error {
	update := outcome.ForOwner.(*RunUpdate)
	request := &runRequest{Op: "attempt", Attempt: attempt, Key: update.Link.Key, Role: update.Link.Role, Step: update.Link.Step, size: size}
	switch update.Link.Role {
	case message.ThirdPartyCall:
		request.Data = new(update.Result)
		if err := include(ctx, app, request, request.Data, queue.ForceWhenFull); err != nil {
			return err
		}
	case message.FailureCallback:
		if request.Phase, request.Response = RunSucceeded, redisx.Encode(&outcome.Response); update.Failed {
			request.Phase = RunFailed
		}
	}
	_, err := sendRequest(ctx, app, endings.Of(app), request)
	return err
}
