package topics

// Record is what a producer appends to an event topic.
type Record struct {
	Key     string         `msgpack:"k,omitempty"`
	Value   string         `msgpack:"v"`
	Headers []RecordHeader `msgpack:"h,omitempty"`

	Position `msgpack:"-"`
	// Timestamp is in Unix milliseconds. Left zero, the store sets it.
	Timestamp int64 `msgpack:"-"`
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
