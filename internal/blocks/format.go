package blocks

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// A block is its version and then its items. A number is a varint, and a field is a
// length and that many bytes, so a reader steps over an item without decoding it.
//
//	item   flags, id field, steps field, message field, body field
//	step   milliseconds, sequence, earlier, later, next attempt, state field, response field
//
// The message is MessagePack: its three times, phase, retries, the queue that it holds
// up, its dead letter's id, and its content without the body.
const (
	version = 1
	// blockBytes is large enough to compress well, and small enough to read for one item.
	blockBytes     = 64 << 10
	numbersPerStep = 5
)

// An item's flags.
const (
	endsFlag      = 1 << iota // it has the message's last step, and its body
	beginsFlag                // it has the message's first step
	plainBodyFlag             // its body is in the block, and is shown as it is stored
)

// Pack returns the blocks of a batch that ends at last. It needs no store.
func Pack(last Place, items []Item) (docs []database.Document) {
	var b builder
	for i := range items {
		if b.add(&items[i]); i == len(items)-1 || (len(b.data) >= blockBytes && len(docs) < lastNumber) {
			docs, b = append(docs, b.document(last.key(uint16(len(docs))))), builder{}
		}
	}
	return docs
}

// Repack returns a block that replaces the one with a key, such as without some of its items.
func Repack(key string, items []Item) database.Document {
	var b builder
	for i := range items {
		b.add(&items[i])
	}
	return b.document(key)
}

type builder struct {
	data, steps []byte
	terms       message.TermSet
	ended       int
}

func (b *builder) add(item *Item) {
	if b.data == nil {
		b.data = append(make([]byte, 0, blockBytes+blockBytes/8), version)
	}
	item.addTerms(&b.terms)
	m := item.Message
	content, flags := m.Content, byte(0)
	var body []byte
	if content.Body = nil; item.Ends() {
		body, flags = m.Body, endsFlag
		b.ended++
		if m.Blob == nil && m.Redaction.ShowsAsItIs(body) {
			flags |= plainBodyFlag
		}
	}
	if item.Steps[0].State == message.StateCreated {
		flags |= beginsFlag
	}

	b.steps = b.steps[:0]
	for _, s := range item.Steps {
		for _, number := range []uint64{s.Place.Milli, s.Place.Sequence, uint64(s.Earlier), uint64(s.Later), uint64(s.NextAttempt)} {
			b.steps = binary.AppendUvarint(b.steps, number)
		}
		b.steps = appendField(appendField(b.steps, string(s.State)), s.Response)
	}
	head := redisx.Encode(m.CreatedAt.UnixMilli(), m.NotBefore.UnixMilli(), m.UpdatedAt.UnixMilli(), string(m.Phase), m.Retried, m.HoldsUp, m.DeadLetterID, &content)
	b.data = appendField(appendField(append(b.data, flags), m.ID), b.steps)
	b.data = appendField(appendField(b.data, head), body)
}

func (b *builder) document(key string) database.Document {
	if b.data == nil {
		b.data = []byte{version}
	}
	return database.Document{Key: key, Time: BatchOf(key).Time(), Terms: b.terms.List, Data: b.data, Items: b.ended}
}

func appendField[T string | []byte](data []byte, field T) []byte {
	return append(binary.AppendUvarint(data, uint64(len(field))), field...)
}

// Packed is an item that has not been decoded. Its slices are the block's.
type Packed struct {
	ID, Body    []byte
	flags       uint64
	steps, head []byte
}

// Ends reports whether the message ended in this item.
func (p *Packed) Ends() bool {
	return p.flags&endsFlag != 0
}

// Begins reports whether the message was created in this item.
func (p *Packed) Begins() bool {
	return p.flags&beginsFlag != 0
}

// HasPlainBody reports whether Body is the message's body as it is shown.
func (p *Packed) HasPlainBody() bool {
	return p.flags&plainBodyFlag != 0
}

// Holds reports whether the item's message, as it is encoded and without its body, has a text.
func (p *Packed) Holds(text string) bool {
	return bytes.Contains(p.head, []byte(text))
}

// HasStep reports whether any step's state passes. A damaged one does, so that it is reported.
func (p *Packed) HasStep(passes func(state []byte) bool) bool {
	for r := (reader{data: p.steps}); len(r.data) > 0; r.field() {
		for range numbersPerStep {
			r.number()
		}
		if passes(r.field()) || r.failed {
			return true
		}
	}
	return false
}

// Unpack decodes the items of a block that are wanted, or all if wanted is nil. A
// block that is damaged gives redisx.ErrDamaged, with the items ahead of the damage.
func Unpack(doc database.Document, wanted func(*Packed) bool) (items []Item, err error) {
	r := reader{data: doc.Data}
	if found := r.number(); found != version {
		return nil, fmt.Errorf("%w: the block of history at %s has the unknown version %d", redisx.ErrDamaged, BatchOf(doc.Key), found)
	}
	var p Packed
	for len(r.data) > 0 {
		p.flags, p.ID, p.steps, p.head, p.Body = r.number(), r.field(), r.field(), r.field(), r.field()
		if !r.failed && wanted != nil && !wanted(&p) {
			continue
		}
		item, ok := p.decode()
		if r.failed || !ok {
			return items, fmt.Errorf("%w: the block of history at %s cannot be read", redisx.ErrDamaged, BatchOf(doc.Key))
		}
		items = append(items, item)
	}
	return items, nil
}

func (p *Packed) decode() (item Item, ok bool) {
	r := reader{data: p.steps}
	for item.Steps = make([]Step, 0, UsualSteps); len(r.data) > 0; {
		item.Steps = append(item.Steps, Step{
			Place: Place{r.number(), r.number()}, Earlier: int(r.number()), Later: int(r.number()), NextAttempt: int64(r.number()),
			State: message.State(r.field()), Response: string(r.field()),
		})
	}
	m := &message.Message{ID: string(p.ID)}
	var created, due, updated int64
	err := redisx.Decode(string(p.head), &created, &due, &updated, &m.Phase, &m.Retried, &m.HoldsUp, &m.DeadLetterID, &m.Content)
	m.CreatedAt, m.NotBefore, m.UpdatedAt = time.UnixMilli(created), time.UnixMilli(due), time.UnixMilli(updated)
	if item.Message = m; len(p.Body) > 0 {
		m.Body = bytes.Clone(p.Body) // or one message would keep its whole block in memory
	}
	return item, err == nil && !r.failed && len(item.Steps) > 0
}

// reader gives zero values once it has failed.
type reader struct {
	data   []byte
	failed bool
}

func (r *reader) number() uint64 {
	number, size := binary.Uvarint(r.data)
	if size <= 0 {
		r.data, r.failed = nil, true
		return 0
	}
	r.data = r.data[size:]
	return number
}

func (r *reader) field() (field []byte) {
	size := r.number()
	if size > uint64(len(r.data)) {
		r.data, r.failed = nil, true
		return nil
	}
	field, r.data = r.data[:size], r.data[size:]
	return field
}
