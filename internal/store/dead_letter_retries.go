package store

import (
	"cmp"
	"context"
	"errors"

	"github.com/duepost/duepost/internal/message"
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
	Letter string `msgpack:"letter"`
	Draft  draft  `msgpack:"draft"`
}

// RetryDeadLetter publishes a draft and removes the dead letter it replaces, as
// one step: of two callers, one gets ErrNotFound.
func (a *App) RetryDeadLetter(ctx context.Context, letter *message.DeadLetter, d *message.Draft) (message.Receipt, error) {
	ids, err := a.RetryDeadLetters(ctx, Retry{letter, d})
	if err != nil {
		return message.Receipt{}, err
	} else if len(ids) == 0 {
		return message.Receipt{}, redisx.ErrNotFound
	}
	return message.Receipt{ID: ids[0]}, nil
}

// RetryDeadLetters is RetryDeadLetter for many, in order and many to a write. It
// returns the new messages' ids, and passes over letters that are gone.
func (a *App) RetryDeadLetters(ctx context.Context, retries ...Retry) (ids []string, err error) {
	if err := a.retryRefusal(retries); err != nil {
		return nil, err
	}
	var page []retryRequest
	var total batch.Size
	for i, retry := range retries {
		drafts, size, err := a.prepare(ctx, []*message.Draft{retry.Draft}, forceWhenFull)
		if err != nil {
			return ids, err
		}
		page = append(page, retryRequest{retry.Letter.ID, drafts[0]})
		total.Count, total.Bytes = total.Count+size.Count, total.Bytes+size.Bytes
		if i == len(retries)-1 || total.Count >= redisx.ScriptLimit.Count || total.Bytes >= redisx.ScriptLimit.Bytes {
			a.noteWrite(total.Bytes)
			stored, err := a.retryPage(ctx, page)
			if ids = append(ids, stored...); err != nil {
				return ids, err
			}
			page, total = nil, batch.Size{}
		}
	}
	return ids, nil
}

// retryRefusal lets retries into a full store, which they help to empty, unless
// their options make them larger than the dead letters they replace.
func (a *App) retryRefusal(retries []Retry) error {
	refusal := a.refusal.get()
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

func (a *App) retryPage(ctx context.Context, page []retryRequest) (ids []string, err error) {
	var refusals []redisx.Rejection
	if err := a.RunScript(ctx, retryDeadLettersScript, page, &refusals); err != nil {
		return nil, err
	}
	for i, refused := range refusals {
		if reason := reasons.Err(refused); reason == nil {
			ids = append(ids, page[i].Draft.ID)
		} else if !errors.Is(reason, redisx.ErrNotFound) {
			err = cmp.Or(err, reason)
		}
	}
	return ids, err
}
