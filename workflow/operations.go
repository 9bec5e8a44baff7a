package workflow

import (
	"context"
	"errors"
	"slices"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

// CancelRun cancels the latest run with an id. It may be repeated, and a workflow's own code may ask for it.
func CancelRun(ctx context.Context, caller *apps.Caller, id string) (err error) {
	defer caller.Audit(ctx, "run.cancel", id, &err)
	if err := caller.Require(auth.Publish | auth.Manage); err != nil {
		return err
	}
	run, err := Latest(ctx, caller.App, id)
	if err == nil {
		_, err = Cancel(ctx, caller.App, run.Key)
	}
	return apps.Missing(err, "workflow run", id)
}

// CancelRunWithKey cancels one run, and never a later one with the same id.
func CancelRunWithKey(ctx context.Context, caller *apps.Caller, key string) (err error) {
	defer caller.Audit(ctx, "run.cancel", key, &err)
	if err := caller.Require(auth.Manage); err != nil {
		return err
	}
	wasLive, err := Cancel(ctx, caller.App, key)
	if err == nil && !wasLive {
		return apps.Errorf(apps.Conflict, "this run had already ended, so nothing was cancelled")
	}
	return apps.Missing(err, "workflow run", key)
}

// CancelRuns cancels up to limit of the live runs that query finds, and returns how many.
func CancelRuns(ctx context.Context, caller *apps.Caller, selection message.Selection, query Query, limit int) (int, error) {
	if err := caller.Require(auth.Manage); err != nil {
		return 0, err
	}
	query.OnlyLive = true
	return caller.AuditBulk(ctx, "run.cancel", selection, func() (cancelled int, err error) {
		for more := true; more && cancelled < limit; more = query.Cursor != "" {
			page, err := List(ctx, caller.App, query)
			if err != nil {
				return cancelled, err
			}
			// Oldest first, so that a run is not woken by the cancelling of its child.
			for _, run := range slices.Backward(page.Items) {
				wasLive, err := Cancel(ctx, caller.App, run.Key)
				if err != nil && !errors.Is(err, redisx.ErrNotFound) {
					return cancelled, err
				} else if wasLive {
					cancelled++
				}
				if cancelled == limit {
					break
				}
			}
			query.Cursor = page.Cursor
		}
		return cancelled, nil
	})
}

// Successor drafts the run that takes a failed one's place: it is Resume or Restart.
type Successor func(failed *Run) *Draft

// retryAction is what the audit log calls the start of a successor.
const retryAction = "run.retry"

// RetryRun starts a successor in place of a failed run's dead letter, and returns its id.
// edit, if set, changes its settings first.
func RetryRun(ctx context.Context, caller *apps.Caller, letterID string, succeed Successor, edit func(*Draft) error) (id string, receipt Receipt, err error) {
	defer caller.Audit(ctx, retryAction, letterID, &err)
	if err := caller.Require(auth.Manage); err != nil {
		return "", receipt, err
	}
	defer func() { err = apps.Missing(err, "workflow dead letter", letterID) }()
	letter, err := deadletters.Get(ctx, caller.App, letterID)
	if err != nil {
		return "", receipt, err
	}
	err = untilCurrent(func() error {
		failed, err := RunOf(ctx, caller.App, letter)
		if err != nil {
			return err
		}
		run := succeed(failed)
		if run.Delivery.Trace = caller.Trace; edit != nil {
			if err := edit(run); err != nil {
				return err
			}
		}
		id = run.ID
		receipt, err = Replace(ctx, caller.App, letter.ID, run)
		return err
	})
	return id, receipt, err
}

// Retried is a run that has taken a failed one's place.
type Retried struct {
	ID string
	Receipt
}

// RetryRuns is RetryRun for many, in order. It passes over letters that someone else has got to first.
func RetryRuns(ctx context.Context, caller *apps.Caller, selection message.Selection, letterIDs []string, succeed Successor, edit func(*Draft) error) (runs []Retried, err error) {
	if err := caller.Require(auth.Manage); err != nil {
		return nil, err
	}
	_, err = caller.AuditBulk(ctx, retryAction, selection, func() (int, error) {
		for _, letterID := range letterIDs {
			if id, receipt, err := RetryRun(ctx, caller, letterID, succeed, edit); err == nil {
				runs = append(runs, Retried{id, receipt})
			} else if !errors.Is(err, redisx.ErrNotFound) {
				return len(runs), err
			}
		}
		return len(runs), nil
	})
	return runs, err
}

// ResendCallback is CallBackAgain for a caller, and for the run of a dead letter.
func ResendCallback(ctx context.Context, caller *apps.Caller, letter *message.DeadLetter) (err error) {
	defer caller.Audit(ctx, "run.resend-callback", letter.ID, &err)
	if err := caller.Require(auth.Manage); err != nil {
		return err
	}
	return untilCurrent(func() error {
		run, err := RunOf(ctx, caller.App, letter)
		if err != nil {
			return err
		}
		return CallBackAgain(ctx, caller.App, run, letter)
	})
}

// CancelCallback cancels a failed run's failure callback, which must be in progress.
func CancelCallback(ctx context.Context, caller *apps.Caller, run *Run) (err error) {
	defer caller.Audit(ctx, "run.cancel-callback", run.ID, &err)
	if err := caller.Require(auth.Manage); err != nil {
		return err
	}
	cancelled := 0
	if run.Callback != nil {
		cancelled, err = queue.Cancel(ctx, caller.App, run.Callback.MessageID)
	}
	if err == nil && cancelled == 0 {
		return apps.Errorf(apps.Invalid, "the run has no failure callback in progress")
	}
	return err
}

// RedactedResponse is queue.Redacted for a response to m.
func RedactedResponse(ctx context.Context, caller *apps.Caller, m *message.Message, response message.Response) (message.Response, error) {
	redaction := m.Redaction
	// A workflow's error may name a webhook, which a step's message does not know of.
	if m.Run != nil && response.Failure != "" {
		if run, err := GetWithoutEntries(ctx, caller.App, m.Run.Key); err == nil {
			redaction = run.Redaction()
		} else if !errors.Is(err, redisx.ErrNotFound) {
			return message.Response{}, err
		}
	}
	return redaction.RedactResponse(response), nil
}
