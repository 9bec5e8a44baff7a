package store

import (
	"context"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/store/batch"
)

type publishRequest struct {
	Drafts   []draft `msgpack:"drafts"`
	Replaces string  `msgpack:"replaces,omitempty"`
}

type publishResult struct {
	IDs     []string `msgpack:"ids"`
	Refusal refusal  `msgpack:"refusal"`
}

// Publish stores all the drafts or none, and returns a receipt for each. It
// takes the drafts over: a large body is replaced by its blob.
func (a *App) Publish(ctx context.Context, drafts ...*message.Draft) ([]message.Receipt, error) {
	return a.publish(ctx, drafts, "")
}

func (a *App) publish(ctx context.Context, drafts []*message.Draft, replacedDeadLetter string) ([]message.Receipt, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()

	encoded, size, err := a.prepare(ctx, drafts)
	if err != nil {
		return nil, err
	}
	result, err := a.publishes.Do(ctx, publishRequest{Drafts: encoded, Replaces: replacedDeadLetter}, size)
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

// prepare uploads the drafts' large bodies and encodes the rest for a script.
func (a *App) prepare(ctx context.Context, drafts []*message.Draft) ([]draft, batch.Size, error) {
	contents := make([]*message.Content, len(drafts))
	for i, d := range drafts {
		contents[i] = &d.Content
	}
	if err := a.detachBodies(ctx, contents...); err != nil {
		return nil, batch.Size{}, err
	}

	encoded, size := make([]draft, len(drafts)), batch.Size{Count: len(drafts)}
	for i, d := range drafts {
		encoded[i] = newDraft(d)
		size.Bytes += len(encoded[i].Record)
	}
	return encoded, size, nil
}
