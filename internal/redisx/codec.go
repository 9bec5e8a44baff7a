package redisx

import (
	"bytes"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/duepost/duepost/internal/loop"
)

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Encode joins values as MessagePack. What Lua is to read must hold strings,
// never []byte: Redis's decoder does not know the binary type.
func Encode(values ...any) string {
	buffer, encoder := buffers.Get().(*bytes.Buffer), msgpack.GetEncoder()
	defer buffers.Put(buffer)
	defer msgpack.PutEncoder(encoder)

	buffer.Reset()
	encoder.Reset(buffer)
	encoder.UseCompactInts(true)
	for _, value := range values {
		if err := encodeValue(encoder, reflect.ValueOf(value)); err != nil {
			panic(err) // only a type that cannot be encoded fails, whatever its value
		}
	}
	return buffer.String()
}

// Decode reads consecutive values into targets. A nil target skips its value.
func Decode(packed string, targets ...any) error {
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

// CeilMilliseconds rounds up, so that nothing is ever early.
func CeilMilliseconds(d time.Duration) int64 {
	return (d + time.Millisecond - 1).Milliseconds()
}

// OptionalTime reads Unix milliseconds in which zero means never.
func OptionalTime(milli int64) time.Time {
	if milli == 0 {
		return time.Time{}
	}
	return time.UnixMilli(milli)
}

// Never is the wait until something that is not going to happen.
const Never = loop.Never

// WaitOrNever reads a script's milliseconds, in which nil means never.
func WaitOrNever(milliseconds *int64) time.Duration {
	if milliseconds == nil {
		return Never
	}
	return time.Duration(*milliseconds) * time.Millisecond
}
