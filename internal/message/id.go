package message

import (
	"crypto/rand"
	"encoding/base32"
	"encoding/binary"
	"sync"
	"time"
)

// idEncoding keeps byte order, so ids sort by age.
var idEncoding = base32.NewEncoding("0123456789abcdefghjkmnpqrstvwxyz").WithPadding(base32.NoPadding)

var lastID struct {
	sync.Mutex
	milli   int64
	counter uint64
}

// NewID returns a unique id that starts with prefix. The ids of one process
// sort in the order they were made, which is how the store orders messages
// that fall due in the same millisecond.
func NewID(prefix string) string {
	var raw [16]byte

	lastID.Lock()
	if now := time.Now().UnixMilli(); now > lastID.milli {
		_, _ = rand.Read(raw[:8]) // never fails
		// Starting in the lower half leaves room to count without wrapping.
		lastID.milli, lastID.counter = now, binary.BigEndian.Uint64(raw[:8])>>1
	}
	lastID.counter++
	binary.BigEndian.PutUint64(raw[:8], uint64(lastID.milli))
	binary.BigEndian.PutUint64(raw[8:], lastID.counter)
	lastID.Unlock()

	return prefix + idEncoding.EncodeToString(raw[1:])
}

// NewMessageID returns an id for a message.
func NewMessageID() string {
	return NewID("msg_")
}

// IDAt returns text that sorts between the ids with no prefix made before a time and those made since.
func IDAt(t time.Time) string {
	var raw [16]byte
	binary.BigEndian.PutUint64(raw[:8], uint64(max(t.UnixMilli(), 0)))
	return idEncoding.EncodeToString(raw[1:])
}

// TimeOfID returns when an id with no prefix was made, or the start of 1970 if it is no such id.
func TimeOfID(id string) time.Time {
	const timeLength = 16 // the first whole group of characters that covers it
	var raw [11]byte
	_, _ = idEncoding.Decode(raw[1:], []byte(id[:min(timeLength, len(id))]))
	return time.UnixMilli(int64(binary.BigEndian.Uint64(raw[:8])))
}
