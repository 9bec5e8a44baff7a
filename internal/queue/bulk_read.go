package queue

import (
	"context"
	"slices"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// idsPerRead bounds a reply, which the store counts against its memory.
const idsPerRead = 256

// GetHeldInBulk is GetHeld for thousands of messages, in the order of their ids, with nil
// for one that the store lacks. It spares the store a script's decoding. The messages may share
// their headers and the like, and so must not be changed.
func GetHeldInBulk(ctx context.Context, app *apps.App, ids []string) ([]*message.Message, error) {
	found, known := make([]*message.Message, 0, len(ids)), likeRecords{}
	var unread []string
	for page := range slices.Chunk(ids, idsPerRead) {
		records, states, err := readStored(ctx, app, page)
		if err != nil {
			return nil, err
		}
		for i, id := range page {
			m := known.decode(id, records[i], states[i])
			if found = append(found, m); m == nil {
				unread = append(unread, id)
			}
		}
	}
	if len(unread) == 0 {
		// Only a script checks that the keys are still this app's, and in a format that it knows.
		return found, app.RunScript(ctx, readMessagesScript, []string{})
	}

	// Only a script can put a stand-in in the place of what is damaged.
	others, err := GetHeld(ctx, app, unread...)
	for i, id := range ids {
		if found[i] == nil {
			found[i] = others[id]
		}
	}
	return found, err
}

// readStored returns "" for a record or a state that is missing.
func readStored(ctx context.Context, app *apps.App, ids []string) (records, states []string, err error) {
	read := append(make(redisx.Command, 0, 2+len(ids)), "HMGET", app.Key("records"))
	for _, id := range ids {
		read = append(read, id)
	}
	readStates := slices.Clone(read)
	readStates[1] = app.Key("states")
	replies, err := app.Snapshot(ctx, read, readStates)
	if err != nil {
		return nil, nil, err
	}
	records, _ = replies[0].Strings() // a transaction's replies have no errors
	states, _ = replies[1].Strings()
	return records, states, nil
}

// likeRecords decodes once the records that differ only in their times and bodies, as most of an app's do.
type likeRecords map[[2][2]string]*record

// decode reads a message as lua/lib/messages.lua writes it. One that is missing or damaged is nil.
func (known likeRecords) decode(id, packed, state string) *message.Message {
	r := redisx.NewReader(packed)
	r.Skip() // the format
	firstEntry, firstDue := r.Text(), r.Int()
	route, _ := r.Cut("size")
	content, body := r.Cut("b")
	if r.Err() != nil {
		return nil
	}
	likeness := [2][2]string{route, content}
	if known[likeness] == nil {
		known[likeness] = decodeRecord(packed, "")
	}
	own := *known[likeness]
	own.firstEntry, own.content.Body = firstEntry, body

	v := View{ID: id, Phase: message.Waiting, Due: firstDue, LastEntry: firstEntry}
	if state != "" {
		r = redisx.NewReader(state)
		v.Phase, v.Due, v.LastEntry, v.Retried, v.LostLeases = message.Phase(r.Text()), r.Int(), r.Text(), int(r.Int()), int(r.Int())
		r.Skip() // the lease
		r.Skip() // whether it has its queue's turn
		v.DeadLetter = r.OptionalText()
	}
	if m := v.messageOf(&own); r.Err() == nil && m.Damage == "" && !m.UpdatedAt.IsZero() && slices.Contains(storedPhases, m.Phase) {
		return m
	}
	return nil
}

var storedPhases = []message.Phase{message.Delivered, message.Waiting, message.InFlight, message.Cancelling, message.Cancelled, message.Dead}
