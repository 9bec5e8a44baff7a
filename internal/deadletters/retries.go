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
	Removal `msgpack:",inline"`
	Draft   queue.EncodedDraft `msgpack:"draft"`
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
	for len(retries) > 0 && err == nil {
		count, bytes := 0, 0
		for count < min(len(retries), redisx.ScriptLimit.Count) && bytes < redisx.ScriptLimit.Bytes {
			count, bytes = count+1, bytes+retries[count].size()
		}
		for page := retries[:count]; len(page) > 0 && err == nil; {
			var stored []string
			stored, page, err = retryPage(ctx, app, page)
			ids = append(ids, stored...)
		}
		retries = retries[count:]
	}
	return ids, err
}

// size is about what a retry sends to the store.
func (r retry) size() int {
	bytes := queue.EstimateBytes(&r.draft.Content)
	if r.letter.Moved && r.draft.Blob != nil {
		bytes += r.draft.Blob.Size
	}
	return bytes
}

// checkRetries lets retries into a full store, which they help to empty, unless
// their options make them larger than the dead letters they replace. A letter in the
// database frees nothing, so its retry needs room as a publish does.
func checkRetries(app *apps.App, retries []retry) error {
	blocked := app.PublishesBlocked()
	if !errors.Is(blocked, redisx.ErrFull) {
		return blocked
	}
	for _, retry := range retries {
		freed := len(redisx.Encode(&retry.letter.Message.Content)) + retry.letter.Response.Size()
		if retry.letter.Moved || len(redisx.Encode(&retry.draft.Content)) > freed+retryGrowth {
			return blocked
		}
	}
	return nil
}

// retryPage runs the script once, and returns the retries that are left for another run.
func retryPage(ctx context.Context, app *apps.App, page []retry) (ids []string, left []retry, err error) {
	done, err := findRoom(ctx, app, page)
	if err != nil {
		return nil, nil, err
	}
	defer done()

	requests, bytes := make([]retryRequest, len(page)), 0
	for i, retry := range page {
		if retry.letter.Moved {
			if err := queue.RestoreBlob(ctx, app, retry.draft.Blob); err != nil && !errors.Is(err, redisx.ErrNotFound) {
				return nil, nil, err
			}
		}
		drafts, size, err := queue.Prepare(ctx, app, []*message.Draft{retry.draft}, queue.ForceWhenFull)
		if err != nil {
			return nil, nil, err
		}
		requests[i], bytes = retryRequest{RemovalOf(retry.letter), drafts[0]}, bytes+size.Bytes
	}
	app.NoteWrite(bytes)

	var rejections []redisx.Rejection
	if err := app.RunScript(ctx, retryDeadLettersScript, requests, &rejections); err != nil {
		return nil, nil, err
	}
	for i, rejection := range rejections {
		if rejection == ReadAgain {
			left, readErr := readAgain(ctx, app, page[i:])
			return ids, left, cmp.Or(err, readErr)
		} else if reason := queue.Reasons.Err(rejection); reason == nil {
			ids = append(ids, requests[i].Draft.ID)
		} else if !errors.Is(reason, redisx.ErrNotFound) {
			err = cmp.Or(err, reason)
		}
	}
	return ids, nil, err
}

// findRoom admits what the retries of letters from the database add to the store.
func findRoom(ctx context.Context, app *apps.App, page []retry) (done func(), err error) {
	bytes := 0
	for _, retry := range page {
		if retry.letter.Moved {
			bytes += retry.size()
		}
	}
	if bytes == 0 {
		return func() {}, nil
	}
	return app.Admit(ctx, 0, func() int { return bytes })
}

// readAgain returns the retries whose letters still exist. The script has stopped at the
// first, which is also left out if its body is nowhere, or it would do so for ever.
func readAgain(ctx context.Context, app *apps.App, retries []retry) (left []retry, err error) {
	ids := make([]string, len(retries))
	for i, r := range retries {
		ids[i] = r.letter.ID
	}
	if err := queue.RestoreBlob(ctx, app, retries[0].draft.Blob); errors.Is(err, redisx.ErrNotFound) {
		ids, retries = ids[1:], retries[1:]
	} else if err != nil {
		return nil, err
	}
	letters, err := GetAll(ctx, app, ids...)
	found := byKey(letters)
	for _, r := range retries {
		if letter := found[queue.LetterKey(r.letter.ID)]; letter != nil {
			left = append(left, retry{letter, r.draft})
		}
	}
	return left, err
}
