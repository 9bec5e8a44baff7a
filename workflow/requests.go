package workflow

import (
	"context"
	"errors"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/redisx/batch"
)

var (
	advances = queue.GroupCommit[*runRequest, runResult](advanceRunsScript, queue.PublishGather)
	endings  = queue.GroupCommit[*runRequest, runResult](endRunsScript, queue.PublishGather)
)

// runRequest is an item of lua/advance_runs.lua or lua/end_runs.lua.
type runRequest struct {
	Op   string `msgpack:"op"`
	Key  string `msgpack:"key,omitempty"`
	ID   string `msgpack:"id,omitempty"`
	Step int    `msgpack:"step,omitempty"`

	Specs       []runSpec            `msgpack:"specs,omitempty"`
	Replaces    *deadletters.Removal `msgpack:"replaces,omitempty"`
	Returning   *returningRun        `msgpack:"returning,omitempty"`
	Submissions []submission         `msgpack:"submissions,omitempty"`

	Event string `msgpack:"event,omitempty"`
	Data  *Data  `msgpack:"data,omitempty"`
	Limit int    `msgpack:"limit,omitempty"`
	Turn  int64  `msgpack:"turn,omitempty"`

	Phase    RunPhase            `msgpack:"phase,omitempty"`
	Role     message.Role        `msgpack:"role,omitempty"`
	Attempt  *queue.Attempt      `msgpack:"attempt,omitempty"`
	Response string              `msgpack:"response,omitempty"`
	Callback *queue.EncodedDraft `msgpack:"callback,omitempty"`

	size batch.Size
}

type runResult struct {
	Rejection redisx.Rejection `msgpack:"rejection"`
	Changed   bool             `msgpack:"changed"`
	Receipts  []Receipt        `msgpack:"receipts"`
	Woken     []Waiter         `msgpack:"woken"`
	Turn      int64            `msgpack:"turn"`
}

// advance makes a request for a run that has been accepted, and so may go on
// while new messages are refused for want of memory.
func advance(ctx context.Context, app *apps.App, request *runRequest) (runResult, error) {
	if err := app.PublishesBlocked(); err != nil && !errors.Is(err, redisx.ErrFull) {
		return runResult{}, err
	}
	return sendRequest(ctx, app, advances.Of(app), request)
}

func sendRequest(ctx context.Context, app *apps.App, group *batch.Group[*runRequest, runResult], request *runRequest) (runResult, error) {
	ctx, cancel := context.WithTimeout(ctx, redisx.CallTimeout)
	defer cancel()
	request.size.Count = max(request.size.Count, 1)
	app.NoteWrite(request.size.Bytes)
	result, err := group.Do(ctx, request, request.size)
	if err != nil {
		return result, redisx.TimeoutAsOutage(err)
	}
	return result, reasons.Err(result.Rejection)
}

// include readies data for a script, making a blob of it if it is large.
func include(ctx context.Context, app *apps.App, request *runRequest, data *Data, full queue.WhenFull) error {
	if err := data.detach(ctx, app); err != nil {
		return err
	}
	if len(data.Inline) > queue.MaxInlineBody {
		blob, err := queue.Upload(ctx, app, []byte(data.Inline), full)
		if err != nil {
			return err
		}
		data.Inline, data.Blob = "", blob.ID
	}
	request.size.Bytes += len(data.Inline)
	return nil
}

// Load returns the bytes of a run's data.
func Load(ctx context.Context, app *apps.App, data Data) ([]byte, error) {
	if data.Blob == "" {
		return append([]byte{}, data.Inline...), nil // never nil, which JSON would write as null
	}
	if !data.isMoved {
		bytes, err := queue.HeldBody(ctx, app, &message.Content{Blob: &message.Blob{ID: data.Blob, Size: data.Size}})
		if !errors.Is(err, redisx.ErrNotFound) || data.document == "" {
			return bytes, err
		}
	}
	return readDocument(ctx, app, data.document)
}

// includeAll is include for all that a run holds.
func includeAll(ctx context.Context, app *apps.App, request *runRequest, spec *runSpec) error {
	request.size.Count, request.size.Bytes = request.size.Count+len(spec.Entries), request.size.Bytes+len(spec.Template)+len(spec.Settings)
	for _, data := range dataOf(&spec.State, spec.Entries) {
		if err := include(ctx, app, request, data, queue.RefuseWhenFull); err != nil {
			return err
		}
	}
	return nil
}
