package queue

import (
	"context"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

var publishes = GroupCommit[PublishRequest, publishResult](PublishScript, PublishGather)

// PublishRequest is an item of lua/publish.lua.
type PublishRequest struct {
	Drafts []EncodedDraft `msgpack:"drafts"`
}

type publishResult struct {
	IDs       []string         `msgpack:"ids"`
	Rejection redisx.Rejection `msgpack:"rejection"`
}

// Publish stores all the drafts or none, and returns a receipt for each.
func Publish(ctx context.Context, app *apps.App, drafts ...*message.Draft) ([]message.Receipt, error) {
	if len(drafts) == 0 {
		return nil, nil
	}
	if err := app.PublishesBlocked(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, redisx.CallTimeout)
	defer cancel()

	encoded, size, err := Prepare(ctx, app, drafts, RefuseWhenFull)
	if err != nil {
		return nil, err
	}
	app.NoteWrite(size.Bytes)
	result, err := publishes.Of(app).Do(ctx, PublishRequest{Drafts: encoded}, size)
	if err != nil {
		return nil, redisx.TimeoutAsOutage(err)
	}
	if err := Reasons.Err(result.Rejection); err != nil {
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
func ClearDedup(ctx context.Context, app *apps.App, id string) (bool, error) {
	deleted, err := app.Do(ctx, "DEL", app.Key("dedup:"+DedupKey(id))).Int()
	return deleted > 0, err
}
