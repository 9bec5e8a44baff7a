package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/message"
)

// runItem is a workflow run. Its steps' messages are not exported: a run goes on
// while it is being read, so an import works them out afresh from its history.
type runItem struct {
	State    message.RunState    `msgpack:"state"`
	Settings message.RunSettings `msgpack:"settings"`
	Delivery message.Content     `msgpack:"delivery"`
	Entries  []message.Entry     `msgpack:"entries"`
	Response *message.Response   `msgpack:"response,omitempty"`
}

// liveRuns emits runs newest first, so that an import has a child before the run that waits for it.
func (e *exporter) liveRuns(ctx context.Context, moment time.Time) error {
	// One that has failed since has no dead letter in the export, and so goes as it was before.
	wasLive := func(run *message.Run) bool {
		return run.Phase == message.Running || (run.Phase == message.RunFailed && run.Ended >= moment.UnixMilli() && !e.runs[run.Key])
	}
	for query := (RunQuery{Matches: wasLive, Count: scriptLimit.Count}); ; {
		page, err := e.Runs(ctx, query)
		for i := 0; err == nil && i < len(page.Items); i++ {
			err = e.emitRun(ctx, page.Items[i].Key, true)
		}
		if query.Cursor = page.Cursor; err != nil || page.Cursor == "" {
			return err
		}
	}
}

func (e *exporter) emitRun(ctx context.Context, key string, asLive bool) error {
	run, err := e.Run(ctx, key)
	if errors.Is(err, ErrNotFound) || (err == nil && run.Phase != message.Running && run.Phase != message.RunFailed) {
		return nil // it has ended meanwhile
	} else if err != nil {
		return err
	}
	item := &runItem{State: run.RunState, Settings: run.RunSettings, Delivery: run.Delivery, Entries: run.Entries, Response: run.CallbackResponse}
	if s := &item.State; asLive {
		s.Phase, s.Ended, s.Failed, s.Dropped, s.Callback, item.Response = message.Running, 0, "", nil, nil, nil
	}

	for _, data := range item.data() {
		if data.Blob != "" {
			if err := e.emitBlob(ctx, &message.Blob{ID: data.Blob}); err != nil {
				return err
			}
		}
	}
	e.runs[key] = true
	return e.emit(&Item{Run: item})
}

func (r *runItem) data() (all []message.Data) {
	for _, entry := range r.Entries {
		all = append(all, entry.Data)
	}
	for _, kept := range r.State.Kept {
		all = append(all, kept.Data)
	}
	return all
}

func (i *importer) restoreRun(ctx context.Context, item *runItem) error {
	item.State.Stragglers = nil
	item.Settings.Delivery, item.State.Previous = item.Delivery, ""
	// A call is made again, as any request that was open is.
	item.State.Reserved = slices.DeleteFunc(item.State.Reserved, func(e message.Entry) bool { return e.Call != "" })

	spec := newRunSpec(item.State, item.Settings, item.Entries)
	if item.State.Phase == message.Running {
		spec.Deliver = message.Unanswered(item.Entries)
	}
	// The store may still have a message of the run's, though it has forgotten the run.
	for _, place := range spec.Deliver {
		spec.Entries[place].MessageID = message.NewMessageID()
	}
	for place := range spec.State.Reserved {
		spec.State.Reserved[place].MessageID = message.NewMessageID()
	}
	if item.Response != nil {
		spec.Response = encode(item.Response)
	}
	return i.runRefusable(ctx, restoreRunScript, &spec)
}
