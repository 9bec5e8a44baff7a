package queue

import (
	"context"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// ImportDedup stores a deduplication key from an export.
func ImportDedup(ctx context.Context, app *apps.App, d *DedupItem) error {
	key := app.Key("dedup:" + d.Key)
	set := redisx.Command{"HSET", key}
	for scope, id := range d.IDs {
		set = append(set, scope, id)
	}
	_, err := app.Transaction(ctx, set, redisx.Command{"PEXPIREAT", key, d.Expires})
	return err
}

// ImportDebounce stores a debounce key from an export.
func ImportDebounce(ctx context.Context, app *apps.App, d *DebounceItem) error {
	return app.Do(ctx, "SET", app.Key("debounce:"+d.Key), redisx.Encode(d.MessageID, d.Deadline), "PXAT", d.Expires).Err()
}

// Importer stores an export's messages, many to a write. Call Flush at the end.
type Importer struct {
	App    *apps.App
	drafts []restoredDraft
	bytes  int
}

type restoredDraft struct {
	EncodedDraft `msgpack:",inline"`
	Created      int64             `msgpack:"created"`
	Retried      int               `msgpack:"retried"`
	HasTurn      bool              `msgpack:"has_turn"`
	DeadLetter   map[string]string `msgpack:"dead_letter,omitempty"`
}

// AddBlob stores a body ahead of whatever holds it.
func (i *Importer) AddBlob(ctx context.Context, blob *BlobItem) error {
	i.bytes += len(blob.Body) // so that its holder follows before it expires
	return i.App.Do(ctx, "SET", i.App.Key("blob:"+blob.ID), blob.Body, "NX", "PX", unheldBlobLifetime.Milliseconds()).Err()
}

// Add stores a message or a dead letter, unless the store or the history has it.
func (i *Importer) Add(ctx context.Context, m *Item) error {
	source := &message.Draft{Content: m.Content, NotBefore: time.UnixMilli(m.Due), HoldsUp: m.HoldsUp}
	d := restoredDraft{EncodedDraft: NewDraft(source), Created: m.Created, Retried: m.Retried, HasTurn: m.HasTurn}
	d.ID, d.Record = m.ID, NewRecord(source)
	if letter := m.DeadLetter; letter != nil {
		d.DeadLetter = map[string]string{"id": letter.ID, "response": redisx.Encode(&letter.Response)}
	}

	i.drafts, i.bytes = append(i.drafts, d), i.bytes+len(d.Record)+len(d.DeadLetter["response"])
	if len(i.drafts) < redisx.ScriptLimit.Count && i.bytes < redisx.ScriptLimit.Bytes {
		return nil
	}
	return i.Flush(ctx)
}

// Flush writes what has been added.
func (i *Importer) Flush(ctx context.Context) error {
	drafts := i.drafts
	if i.drafts, i.bytes = nil, 0; len(drafts) == 0 {
		return nil
	}
	if i.App.Database() != nil { // the script knows only of those that the store holds
		ids := make([]string, len(drafts))
		for n := range drafts {
			ids[n] = drafts[n].ID
		}
		known, err := GetAll(ctx, i.App, ids)
		if drafts = slices.DeleteFunc(drafts, func(d restoredDraft) bool { return known[d.ID] != nil }); err != nil || len(drafts) == 0 {
			return err
		}
	}
	return i.App.RunRejectable(ctx, restoreMessagesScript, drafts, Reasons)
}
