package store

import (
	"context"
	"errors"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/redisx/batch"
)

var (
	advances    = groupCommit[*runRequest, runResult](advanceRunsScript, publishGather)
	settlements = groupCommit[*runRequest, runResult](settleRunsScript, publishGather)
)

// runRequest is an item of lua/advance_runs.lua or lua/settle_runs.lua.
type runRequest struct {
	Op   string `msgpack:"op"`
	Key  string `msgpack:"key,omitempty"`
	ID   string `msgpack:"id,omitempty"`
	Step int    `msgpack:"step,omitempty"`

	Specs       []runSpec    `msgpack:"specs,omitempty"`
	Replaces    string       `msgpack:"replaces,omitempty"`
	Submissions []submission `msgpack:"submissions,omitempty"`

	Event string        `msgpack:"event,omitempty"`
	Data  *message.Data `msgpack:"data,omitempty"`
	Limit int           `msgpack:"limit,omitempty"`
	Turn  int64         `msgpack:"turn,omitempty"`

	Phase    message.RunPhase `msgpack:"phase,omitempty"`
	Role     message.Role     `msgpack:"role,omitempty"`
	Attempt  *finishRequest   `msgpack:"attempt,omitempty"`
	Response string           `msgpack:"response,omitempty"`
	Callback *draft           `msgpack:"callback,omitempty"`

	size batch.Size
}

type runResult struct {
	Refusal  redisx.Rejection `msgpack:"refusal"`
	Changed  bool             `msgpack:"changed"`
	Receipts []RunReceipt     `msgpack:"receipts"`
	Woken    []Waiter         `msgpack:"woken"`
	Turn     int64            `msgpack:"turn"`
}

// advance makes a request for a run that has been accepted, and so may go on
// while new messages are refused for want of room.
func (a *App) advance(ctx context.Context, request *runRequest) (runResult, error) {
	if err := a.refusal.get(); err != nil && !errors.Is(err, redisx.ErrFull) {
		return runResult{}, err
	}
	return a.request(ctx, advances.Of(a), request)
}

func (a *App) request(ctx context.Context, group *batch.Group[*runRequest, runResult], request *runRequest) (runResult, error) {
	ctx, cancel := context.WithTimeout(ctx, redisx.CallTimeout)
	defer cancel()
	request.size.Count = max(request.size.Count, 1)
	a.noteWrite(request.size.Bytes)
	result, err := group.Do(ctx, request, request.size)
	if err != nil {
		return result, redisx.TimeoutAsOutage(err)
	}
	return result, runReasons.Err(result.Refusal)
}

// include readies data for a script, making a blob of it if it is large.
func (a *App) include(ctx context.Context, request *runRequest, data *message.Data, full whenFull) error {
	if len(data.Inline) > maxInlineBody {
		blob, err := a.upload(ctx, []byte(data.Inline), full)
		if err != nil {
			return err
		}
		data.Inline, data.Blob = "", blob.ID
	}
	request.size.Bytes += len(data.Inline)
	return nil
}

// Load returns the bytes of a run's data.
func (a *App) Load(ctx context.Context, data message.Data) ([]byte, error) {
	if data.Blob == "" {
		return append([]byte{}, data.Inline...), nil // never nil, which JSON would write as null
	}
	return a.Body(ctx, &message.Content{Blob: &message.Blob{ID: data.Blob, Size: data.Size}})
}
