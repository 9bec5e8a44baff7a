package workflow

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// Item is a workflow run. Its steps' messages are not exported: a run goes on
// while it is being read, so an import works them out afresh from its history.
type Item struct {
	State    RunState          `msgpack:"state"`
	Settings RunSettings       `msgpack:"settings"`
	Delivery message.Content   `msgpack:"delivery"`
	Entries  []Entry           `msgpack:"entries"`
	Response *message.Response `msgpack:"response,omitempty"`
}

func itemOf(run *Run) *Item {
	return &Item{State: run.RunState, Settings: run.RunSettings, Delivery: run.Delivery, Entries: run.Entries, Response: run.CallbackResponse}
}

// Exporter emits each run that an export needs, once.
type Exporter struct {
	App     *apps.App
	Emit    func(*Item) error
	emitted map[string]bool
}

// Covers reports whether an import of a run brings a message back, so that it need not be exported.
func (*Exporter) Covers(content *message.Content) bool {
	return content.Run != nil && content.Run.Role != message.FailureCallback
}

// OfDeadLetter emits the run that a dead letter is part of, if any.
func (e *Exporter) OfDeadLetter(ctx context.Context, content *message.Content) error {
	if content.Run == nil {
		return nil
	}
	return e.emitRun(ctx, content.Run.Key, false)
}

// Live emits runs newest first, so that an import has a child before the run that waits for it.
func (e *Exporter) Live(ctx context.Context, moment time.Time) error {
	// One that has failed since has no dead letter in the export, and so goes as it was before.
	wasLive := func(run *Run) bool {
		return run.Phase == Running || (run.Phase == RunFailed && run.Ended >= moment.UnixMilli() && !e.emitted[run.Key])
	}
	for query := (Query{Matches: wasLive, Count: redisx.ScriptLimit.Count, onlyStore: true}); ; {
		page, err := List(ctx, e.App, query)
		for i := 0; err == nil && i < len(page.Items); i++ {
			err = e.emitRun(ctx, page.Items[i].Key, true)
		}
		if query.Cursor = page.Cursor; err != nil || page.Cursor == "" {
			return err
		}
	}
}

func (e *Exporter) emitRun(ctx context.Context, key string, asLive bool) error {
	run, err := Get(ctx, e.App, key)
	if errors.Is(err, redisx.ErrNotFound) || (err == nil && run.Phase != Running && run.Phase != RunFailed) {
		return nil // it has ended meanwhile
	} else if err != nil {
		return err
	}
	item := itemOf(run)
	item.State.Letter, item.State.Outlasted = "", false
	for _, data := range dataOf(&item.State, item.Entries) {
		if err := data.detach(ctx, e.App); err != nil {
			return err
		}
	}
	if s := &item.State; asLive {
		s.Phase, s.Ended, s.Failed, s.Dropped, s.Callback, item.Response = Running, 0, "", nil, nil, nil
	}

	if e.emitted == nil {
		e.emitted = map[string]bool{}
	}
	e.emitted[key] = true
	return e.Emit(item)
}

// Blobs are the large bodies that the run holds.
func (r *Item) Blobs() (blobs []*message.Blob) {
	add := func(data Data) {
		if data.Blob != "" {
			blobs = append(blobs, &message.Blob{ID: data.Blob, Size: data.Size})
		}
	}
	for _, entry := range r.Entries {
		add(entry.Data)
	}
	for _, kept := range r.State.Kept {
		add(kept.Data)
	}
	return blobs
}

// Import stores a run from an export, unless the app has it.
func Import(ctx context.Context, app *apps.App, item *Item) error {
	if _, err := GetWithoutEntries(ctx, app, item.State.Key); !errors.Is(err, redisx.ErrNotFound) {
		return err
	}
	item.State.Stragglers = nil
	item.Settings.Delivery, item.State.Previous = item.Delivery, ""
	// A call is made again, as any request that was open is.
	item.State.Reserved = slices.DeleteFunc(item.State.Reserved, func(e Entry) bool { return e.Call != "" })

	spec := newRunSpec(item.State, item.Settings, item.Entries)
	if item.State.Phase == Running {
		spec.Deliver = Unanswered(item.Entries)
	}
	// The store may still have a message of the run's, though it has forgotten the run.
	for _, place := range spec.Deliver {
		spec.Entries[place].MessageID = message.NewMessageID()
	}
	for place := range spec.State.Reserved {
		spec.State.Reserved[place].MessageID = message.NewMessageID()
	}
	if item.Response != nil {
		spec.Response = redisx.Encode(item.Response)
	}
	if err := includeAll(ctx, app, &runRequest{}, &spec); err != nil {
		return err
	}
	return app.RunRejectable(ctx, restoreRunScript, &spec, reasons)
}
