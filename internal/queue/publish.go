package queue

import (
	"context"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/redisx/batch"
)

var publishes = GroupCommit[[]EncodedDraft, publishResult](PublishScript, PublishGather)

type publishResult struct {
	IDs       []string         `msgpack:"ids"`
	Rejection redisx.Rejection `msgpack:"rejection"`
}

// Publish stores all the drafts or none, and returns a receipt for each.
func Publish(ctx context.Context, app *apps.App, drafts ...*message.Draft) ([]message.Receipt, error) {
	if len(drafts) == 0 {
		return nil, nil
	}
	done, err := Admit(ctx, app, drafts)
	if err != nil {
		return nil, err
	}
	defer done()
	ctx, cancel := context.WithTimeout(ctx, redisx.CallTimeout)
	defer cancel()

	encoded, size, err := Prepare(ctx, app, drafts, RefuseWhenFull)
	if err != nil {
		return nil, err
	}
	app.NoteWrite(size.Bytes)
	ids, err := store(ctx, app, encoded, size)
	if err != nil {
		return nil, err
	}

	receipts := make([]message.Receipt, len(drafts))
	for i := range receipts {
		receipts[i].ID = encoded[i].ID
	}
	for i, id := range ids {
		receipts[i] = message.Receipt{ID: id, Deduplicated: id != encoded[i].ID}
	}
	return receipts, nil
}

// store returns each draft's id, or that of the message which it duplicates.
// It may return none if there is no duplicate.
func store(ctx context.Context, app *apps.App, drafts []EncodedDraft, size batch.Size) ([]string, error) {
	if size.Count > pageLimit.Count || (size.Count > 1 && size.Bytes > pageLimit.Bytes) {
		return publishInPages(ctx, app, inPages(drafts))
	}
	result, err := publishes.Of(app).Do(ctx, drafts, size)
	if err != nil {
		return nil, redisx.TimeoutAsOutage(err)
	}
	return result.IDs, Reasons.Err(result.Rejection)
}

// Admit is apps.App.Admit for drafts.
func Admit(ctx context.Context, app *apps.App, drafts []*message.Draft) (done func(), err error) {
	return app.Admit(ctx, len(drafts), func() (bytes int) {
		for _, d := range drafts {
			bytes += EstimateBytes(&d.Content)
		}
		return bytes
	})
}

// EstimateBytes is about what a message will hold in the store, without encoding it.
func EstimateBytes(c *message.Content) int {
	const overhead = 400 // Redis's own, the state and the rest of the record
	bytes := overhead + len(c.URL) + len(c.Body)
	for name, values := range c.Header {
		for _, value := range values {
			bytes += len(name) + len(value)
		}
	}
	return bytes
}

// ClearDedup lets the next message with a deduplication id through, and reports
// whether the id was in use.
func ClearDedup(ctx context.Context, app *apps.App, id string) (bool, error) {
	deleted, err := app.Do(ctx, "DEL", app.Key("dedup:"+DedupKey(id))).Int()
	return deleted > 0, err
}
