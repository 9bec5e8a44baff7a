package store

import (
	"context"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/store/conn"
)

type publishRequest struct {
	Drafts []draft `msgpack:"drafts"`
}

type publishResult struct {
	IDs     []string `msgpack:"ids"`
	Refusal refusal  `msgpack:"refusal"`
}

// Publish stores all the drafts or none, and returns a receipt for each.
func (a *App) Publish(ctx context.Context, drafts ...*message.Draft) ([]message.Receipt, error) {
	if len(drafts) == 0 {
		return nil, nil
	}
	if err := a.refusal.get(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()

	encoded, size, err := a.prepare(ctx, drafts, refuseWhenFull)
	if err != nil {
		return nil, err
	}
	a.store.noteWrite(size.Bytes)
	result, err := a.publishes.Do(ctx, publishRequest{Drafts: encoded}, size)
	if err != nil {
		return nil, timeoutAsOutage(err)
	}
	if err := result.Refusal.err(); err != nil {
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
	deleted, err := conn.Client(a.store.redis).Del(ctx, a.key("dedup:"+dedupKey(id))).Result()
	return deleted > 0, a.store.classify(err)
}
