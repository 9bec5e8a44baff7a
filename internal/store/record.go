package store

import (
	"cmp"
	"time"

	"github.com/duepost/duepost/internal/message"
)

// route is the head of a record: all that scripts know about a message.
type route struct {
	Size    int    `msgpack:"size"` // of the content, blob included
	Blob    string `msgpack:"blob,omitempty"`
	Queue   string `msgpack:"queue,omitempty"`
	Flow    string `msgpack:"flow,omitempty"`
	HoldsUp string `msgpack:"holds_up,omitempty"`
	// DeadLetter is added to a failure callback by the script that stores it.
	DeadLetter string `msgpack:"dead_letter,omitempty"`
}

func newRecord(d *message.Draft) string {
	content := encode(&d.Content)
	head := route{Size: len(content), Queue: d.Queue, Flow: d.FlowKey(), HoldsUp: d.HoldsUp}
	if d.Blob != nil {
		head.Blob = d.Blob.ID
		head.Size += d.Blob.Size
	}
	return string(encode(&head)) + string(content)
}

// view is a message as lua/lib/messages.lua describes it.
type view struct {
	ID         string
	Record     string
	Phase      message.Phase
	Due        int64
	LastEntry  string
	Retried    int
	LostLeases int
}

func (v *view) message() (*message.Message, error) {
	m := &message.Message{
		ID:        v.ID,
		NotBefore: time.UnixMilli(v.Due),
		UpdatedAt: entryTime(v.LastEntry),
		Phase:     v.Phase,
		Retried:   v.Retried,
	}
	var firstEntry string
	var head route
	err := decode(v.Record, nil /* format */, &firstEntry, nil /* first due time */, &head, &m.Content)
	m.CreatedAt = entryTime(firstEntry)
	m.SourceDeadLetter = cmp.Or(m.SourceDeadLetter, head.DeadLetter)
	return m, err
}
