package topics

import (
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
)

const (
	maxRecordBytes = 1 << 20
	maxHeaders     = 100
	// MaxTimestamp is in the year 10889, and a search for it finds a topic's end.
	MaxTimestamp = 1 << 48
)

// Record is what a producer appends to an event topic.
type Record struct {
	Key     string         `msgpack:"k,omitempty"`
	Value   string         `msgpack:"v"`
	Headers []RecordHeader `msgpack:"h,omitempty"`

	Position `msgpack:"-"`
	// Timestamp is in Unix milliseconds. Left zero, the store sets it.
	Timestamp int64 `msgpack:"-"`
}

func (r *Record) checkContent() error {
	if r.Timestamp < 0 || r.Timestamp >= MaxTimestamp {
		return apps.Errorf(apps.Invalid, "timestamp must be a Unix time in milliseconds")
	}
	size := len(r.Key) + len(r.Value)
	for _, header := range r.Headers {
		size += len(header.Key) + len(header.Value)
	}
	if size > maxRecordBytes || len(r.Headers) > maxHeaders {
		return apps.Errorf(apps.TooLarge, "a record may have %d bytes and %d headers", maxRecordBytes, maxHeaders)
	}
	return nil
}

// CheckName refuses a name that no topic can have.
func CheckName(topic string) error {
	if err := message.CheckName(topic); err != nil {
		return apps.Errorf(apps.Invalid, "topic %v", err)
	}
	return nil
}

// RecordHeader is one of a Record's headers.
type RecordHeader struct {
	Key   string `msgpack:"k"`
	Value string `msgpack:"v"`
}

// Position is a place in a topic. Offsets count records from zero.
type Position struct {
	Topic  string `msgpack:"topic"`
	Offset int64  `msgpack:"offset"`
}
