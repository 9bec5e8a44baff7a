package workflow

import (
	"context"
	"errors"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// CancelRun cancels the latest run with an id. It may be repeated, and a workflow's own code may ask for it.
func CancelRun(ctx context.Context, caller *apps.Caller, id string) error {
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
func CancelRunWithKey(ctx context.Context, caller *apps.Caller, key string) error {
	if err := caller.Require(auth.Manage); err != nil {
		return err
	}
	wasLive, err := Cancel(ctx, caller.App, key)
	if err == nil && !wasLive {
		return apps.Errorf(apps.Conflict, "this run had already ended, so nothing was cancelled")
	}
	return apps.Missing(err, "workflow run", key)
}

// Successor drafts the run that takes a failed one's place: it is Resume or Restart.
type Successor func(failed *Run) *Draft

// RetryRun starts a successor in place of a failed run's dead letter, and returns its id.
// edit, if set, changes its settings first.
func RetryRun(ctx context.Context, caller *apps.Caller, letterID string, succeed Successor, edit func(*Draft) error) (id string, receipt Receipt, err error) {
	if err := caller.Require(auth.Manage); err != nil {
		return "", receipt, err
	}
	defer func() { err = apps.Missing(err, "workflow dead letter", letterID) }()
	letter, err := deadletters.Get(ctx, caller.App, letterID)
	if err != nil {
		return "", receipt, err
	}
	failed, err := RunOf(ctx, caller.App, letter)
	if err != nil {
		return "", receipt, err
	}
	run := succeed(failed)
	if run.Delivery.Trace = caller.Trace; edit != nil {
		if err := edit(run); err != nil {
			return "", receipt, err
		}
	}
	receipt, err = Replace(ctx, caller.App, letter.ID, run)
	return run.ID, receipt, err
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
