package store

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/vmihailenco/msgpack/v5"
)

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// encode joins values as MessagePack. What Lua is to read must hold strings,
// never []byte: Redis's decoder does not know the binary type.
func encode(values ...any) string {
	buffer, encoder := buffers.Get().(*bytes.Buffer), msgpack.GetEncoder()
	defer buffers.Put(buffer)
	defer msgpack.PutEncoder(encoder)

	buffer.Reset()
	encoder.Reset(buffer)
	encoder.UseCompactInts(true)
	if err := encoder.EncodeMulti(values...); err != nil {
		panic(err) // only a type that cannot be encoded fails, whatever its value
	}
	return buffer.String()
}

// decode reads consecutive values into targets. A nil target skips its value.
func decode(packed string, targets ...any) error {
	decoder := msgpack.GetDecoder()
	defer msgpack.PutDecoder(decoder)
	decoder.Reset(strings.NewReader(packed))
	for _, target := range targets {
		var err error
		if target == nil {
			err = decoder.Skip()
		} else {
			err = decoder.Decode(target)
		}
		if err != nil {
			return fmt.Errorf("%w: %w", ErrDamaged, err)
		}
	}
	return nil
}

// ceilMilliseconds rounds up, so that nothing is ever early.
func ceilMilliseconds(d time.Duration) int64 {
	return (d + time.Millisecond - 1).Milliseconds()
}

// optionalTime reads Unix milliseconds in which zero means never.
func optionalTime(milli int64) time.Time {
	if milli == 0 {
		return time.Time{}
	}
	return time.UnixMilli(milli)
}

// entryTime is when a stream entry was written.
func entryTime(id string) time.Time {
	milli, _, _ := strings.Cut(id, "-")
	n, _ := strconv.ParseInt(milli, 10, 64)
	return optionalTime(n)
}
