package deadletters

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/redisx/batch"
)

// retryGrowth is what a retry may add to its message in a full store: enough
// for a trace, a label or a queue's name.
const retryGrowth = 512

// RetryOptions say how dead letters are retried.
type RetryOptions struct {
	// Edit, if set, changes the copy of each message before any is published.
	Edit func(*message.Draft) error
	// Resume takes a workflow run's step, which cannot be sent by itself, and returns the new message's id.
	Resume func(letterID string) (string, error)
	// Selection is how the letters were chosen, for the audit log.
	Selection message.Selection
}

// retry is a dead letter, and the draft to publish in its place.
type retry struct {
	letter *message.DeadLetter
	draft  *message.Draft
}

// retryRequest is an item of lua/retry_dead_letters.lua.
type retryRequest struct {
	Letter string             `msgpack:"letter"`
	Draft  queue.EncodedDraft `msgpack:"draft"`
}

// RetryOne publishes a dead letter's message anew and removes the letter, as one
// step: of two callers, one does not find it. It returns the new message's id.
func RetryOne(ctx context.Context, caller *apps.Caller, id string, options RetryOptions) (string, error) {
	if err := caller.Require(auth.Manage); err != nil {
		return "", err
	}
	letter, err := Get(ctx, caller.App, id)
	if err != nil {
		return "", apps.Missing(err, "dead letter", id)
	}
	if m := letter.Message; m.Damage != "" && m.URL == "" && m.PullQueue == "" && !m.IsOwned() {
		return "", apps.Errorf(apps.Conflict, "there is nothing left to send: %s", m.Damage)
	}
	options.Selection = message.Selection{id}
	ids, err := RetryAll(ctx, caller, []*message.DeadLetter{letter}, options)
	if len(ids) == 0 {
		return "", apps.Missing(cmp.Or(err, redisx.ErrNotFound), "dead letter", id)
	}
	return ids[0], err
}

// RetryAll is RetryOne for many, in order. It passes over letters that someone else has got to first.
func RetryAll(ctx context.Context, caller *apps.Caller, letters []*message.DeadLetter, options RetryOptions) (ids []string, err error) {
	if err := caller.Require(auth.Manage); err != nil {
		return nil, err
	}
	_, err = caller.AuditBulk(ctx, "dead-letter.replay", options.Selection, func() (int, error) {
		ids, err = retryAll(ctx, caller, letters, options)
		return len(ids), err
	})
	return ids, err
}

func retryAll(ctx context.Context, caller *apps.Caller, letters []*message.DeadLetter, options RetryOptions) (ids []string, err error) {
	retries := make([]retry, len(letters))
	for i, letter := range letters {
		d := letter.Message.Replay()
		if retries[i], d.Trace = (retry{letter, d}), caller.Trace; options.Edit != nil {
			if err := options.Edit(d); err != nil {
				return nil, err
			}
		}
	}
	for {
		owned := slices.IndexFunc(retries, func(r retry) bool { return r.letter.Message.IsOwned() })
		if owned < 0 {
			owned = len(retries)
		}
		published, err := republish(ctx, caller.App, retries[:owned])
		if ids = append(ids, published...); err != nil || owned == len(retries) {
			return ids, err
		}
		if id, err := options.Resume(retries[owned].letter.ID); err == nil {
			ids = append(ids, id)
		} else if !errors.Is(err, redisx.ErrNotFound) {
			return ids, err
		}
		retries = retries[owned+1:]
	}
}

// republish stores many retries to a write, and returns the new messages' ids.
func republish(ctx context.Context, app *apps.App, retries []retry) (ids []string, err error) {
	if len(retries) == 0 {
		return nil, nil
	}
	if err := checkRetries(app, retries); err != nil {
		return nil, err
	}
	var page []retryRequest
	var total batch.Size
	for i, retry := range retries {
		drafts, size, err := queue.Prepare(ctx, app, []*message.Draft{retry.draft}, queue.ForceWhenFull)
		if err != nil {
			return ids, err
		}
		page = append(page, retryRequest{retry.letter.ID, drafts[0]})
		total.Count, total.Bytes = total.Count+size.Count, total.Bytes+size.Bytes
		if i == len(retries)-1 || total.Count >= redisx.ScriptLimit.Count || total.Bytes >= redisx.ScriptLimit.Bytes {
			app.NoteWrite(total.Bytes)
			stored, err := retryPage(ctx, app, page)
			if ids = append(ids, stored...); err != nil {
				return ids, err
			}
			page, total = nil, batch.Size{}
		}
	}
	return ids, nil
}

// checkRetries lets retries into a full store, which they help to empty, unless
// their options make them larger than the dead letters they replace.
func checkRetries(app *apps.App, retries []retry) error {
	blocked := app.PublishesBlocked()
	if !errors.Is(blocked, redisx.ErrFull) {
		return blocked
	}
	for _, retry := range retries {
		freed := len(redisx.Encode(&retry.letter.Message.Content)) + retry.letter.Response.Size()
		if len(redisx.Encode(&retry.draft.Content)) > freed+retryGrowth {
			return blocked
		}
	}
	return nil
}

func retryPage(ctx context.Context, app *apps.App, page []retryRequest) (ids []string, err error) {
	var rejections []redisx.Rejection
	if err := app.RunScript(ctx, retryDeadLettersScript, page, &rejections); err != nil {
		return nil, err
	}
	for i, rejection := range rejections {
		if reason := queue.Reasons.Err(rejection); reason == nil {
			ids = append(ids, page[i].Draft.ID)
		} else if !errors.Is(reason, redisx.ErrNotFound) {
			err = cmp.Or(err, reason)
		}
	}
	return ids, err
}
