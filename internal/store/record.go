package store

import (
	"crypto/sha256"
	"encoding/base64"
	"time"

	"github.com/duepost/duepost/internal/message"
)

// route is the head of a record: all that scripts know about a message.
type route struct {
	Size int    `msgpack:"size"` // of the content, blob included
	Blob string `msgpack:"blob,omitempty"`
}

// draft is a message.Draft as lua/lib/accept.lua takes it.
type draft struct {
	ID      string `msgpack:"id"`
	Record  string `msgpack:"record"`
	At      int64  `msgpack:"at,omitempty"`
	Delay   int64  `msgpack:"delay,omitempty"`
	Dedup   string `msgpack:"dedup,omitempty"`
	DedupMS int64  `msgpack:"dedup_ms,omitempty"`
}

// newDraft gives d an id and encodes it. A large body must already be a blob.
func newDraft(d *message.Draft) draft {
	content := encode(&d.Content)
	head := route{Size: len(content)}
	if d.Blob != nil {
		head.Blob = d.Blob.ID
		head.Size += d.Blob.Size
	}

	encoded := draft{ID: message.NewID("msg_"), Record: string(encode(&head)) + string(content)}
	if d.NotBefore.IsZero() {
		encoded.Delay = ceilMilliseconds(d.Delay)
	} else {
		encoded.At = d.NotBefore.UnixMilli()
	}
	if d.DedupKey != "" {
		encoded.Dedup, encoded.DedupMS = digest(d.DedupKey, 18), ceilMilliseconds(d.DedupWindow)
	}
	return encoded
}

// digest makes a short name, safe in any key, from size bytes of text's hash.
func digest(text string, size int) string {
	sum := sha256.Sum256([]byte(text))
	return base64.RawURLEncoding.EncodeToString(sum[:size])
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
	err := decode(v.Record, nil /* format */, &firstEntry, nil /* first due time */, nil /* route */, &m.Content)
	m.CreatedAt = entryTime(firstEntry)
	return m, err
}
