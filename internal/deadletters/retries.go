package deadletters

import (
	"cmp"
	"context"
	"errors"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/redisx/batch"
)

// retryGrowth is what a retry may add to its message in a full store: enough
// for a trace, a label or a queue's name.
const retryGrowth = 512

// Retry is a dead letter, and the draft to publish in its place.
type Retry struct {
	Letter *message.DeadLetter
	Draft  *message.Draft
}

// retryRequest is an item of lua/retry_dead_letters.lua.
type retryRequest struct {
	Letter string             `msgpack:"letter"`
	Draft  queue.EncodedDraft `msgpack:"draft"`
}

// RetryOne publishes a draft and removes the dead letter it replaces, as
// one step: of two callers, one gets ErrNotFound.
func RetryOne(ctx context.Context, app *apps.App, letter *message.DeadLetter, d *message.Draft) (message.Receipt, error) {
	ids, err := RetryAll(ctx, app, Retry{letter, d})
	if err != nil {
		return message.Receipt{}, err
	} else if len(ids) == 0 {
		return message.Receipt{}, redisx.ErrNotFound
	}
	return message.Receipt{ID: ids[0]}, nil
}

// RetryAll is RetryDeadLetter for many, in order and many to a write. It
// returns the new messages' ids, and passes over letters that are gone.
func RetryAll(ctx context.Context, app *apps.App, retries ...Retry) (ids []string, err error) {
	if err := checkRetries(app, retries); err != nil {
		return nil, err
	}
	var page []retryRequest
	var total batch.Size
	for i, retry := range retries {
		drafts, size, err := queue.Prepare(ctx, app, []*message.Draft{retry.Draft}, queue.ForceWhenFull)
		if err != nil {
			return ids, err
		}
		page = append(page, retryRequest{retry.Letter.ID, drafts[0]})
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
func checkRetries(app *apps.App, retries []Retry) error {
	refusal := app.PublishesBlocked()
	if !errors.Is(refusal, redisx.ErrFull) {
		return refusal
	}
	for _, retry := range retries {
		freed := len(redisx.Encode(&retry.Letter.Message.Content)) + retry.Letter.Response.Size()
		if len(redisx.Encode(&retry.Draft.Content)) > freed+retryGrowth {
			return refusal
		}
	}
	return nil
}

func retryPage(ctx context.Context, app *apps.App, page []retryRequest) (ids []string, err error) {
	var refusals []redisx.Rejection
	if err := app.RunScript(ctx, retryDeadLettersScript, page, &refusals); err != nil {
		return nil, err
	}
	for i, refused := range refusals {
		if reason := queue.Reasons.Err(refused); reason == nil {
			ids = append(ids, page[i].Draft.ID)
		} else if !errors.Is(reason, redisx.ErrNotFound) {
			err = cmp.Or(err, reason)
		}
	}
	return ids, err
}
