package store

import (
	"context"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

var publishes = groupCommit[publishRequest, publishResult](publishScript, publishGather)

type publishRequest struct {
	Drafts []draft `msgpack:"drafts"`
}

type publishResult struct {
	IDs     []string         `msgpack:"ids"`
	Refusal redisx.Rejection `msgpack:"refusal"`
}

// Publish stores all the drafts or none, and returns a receipt for each.
func (a *App) Publish(ctx context.Context, drafts ...*message.Draft) ([]message.Receipt, error) {
	if len(drafts) == 0 {
		return nil, nil
	}
	if err := a.refusal.get(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, redisx.CallTimeout)
	defer cancel()

	encoded, size, err := a.prepare(ctx, drafts, refuseWhenFull)
	if err != nil {
		return nil, err
	}
	a.noteWrite(size.Bytes)
	result, err := publishes.Of(a).Do(ctx, publishRequest{Drafts: encoded}, size)
	if err != nil {
		return nil, redisx.TimeoutAsOutage(err)
	}
	if err := reasons.Err(result.Refusal); err != nil {
		return nil, err
	}

	receipts := make([]message.Receipt, len(drafts))
	for i, id := range result.IDs {
		receipts[i] = message.Receipt{ID: id, Deduplicated: id != encoded[i].ID}
	}
	return receipts, nil
}

// ClearDedup lets the next message with a deduplication id through, and reports
// whether the id was in use.
func (a *App) ClearDedup(ctx context.Context, id string) (bool, error) {
	deleted, err := a.Do(ctx, "DEL", a.Key("dedup:"+dedupKey(id))).Int()
	return deleted > 0, err
}
