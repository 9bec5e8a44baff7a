package redisx

import (
	"fmt"

	"github.com/tinylib/msgp/msgp"
)

// Reader reads MessagePack one value at a time. It is for what is read of every message,
// where Decode's reflection and copies would be most of the work. Once it has failed it gives zero values.
type Reader struct {
	packed string
	left   []byte // a copy of the end of packed
	err    error
}

// NewReader returns a reader at the first of some consecutive values.
func NewReader(packed string) Reader {
	return Reader{packed: packed, left: []byte(packed)}
}

// Err is ErrDamaged if any value was not what was asked for.
func (r *Reader) Err() error {
	if r.err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, r.err)
	}
	return nil
}

func read[T any](r *Reader, next func([]byte) (T, []byte, error)) (value T) {
	if r.err != nil {
		return value
	}
	found, left, err := next(r.left)
	if r.err = err; err == nil {
		value, r.left = found, left
	}
	return value
}

func (r *Reader) offset() int {
	return len(r.packed) - len(r.left)
}

// Int reads a whole number.
func (r *Reader) Int() int64 {
	return read(r, msgp.ReadInt64Bytes)
}

// Text reads a string, which shares the memory of all that is packed.
func (r *Reader) Text() string {
	size := len(read(r, msgp.ReadStringZC))
	return r.packed[r.offset()-size : r.offset()]
}

// OptionalText is Text for a value that a script writes as false if there is none.
func (r *Reader) OptionalText() string {
	if msgp.NextType(r.left) == msgp.BoolType {
		r.Skip()
		return ""
	}
	return r.Text()
}

// Len reads the start of an array, and returns how many values it has.
func (r *Reader) Len() int {
	count := int(read(r, msgp.ReadArrayHeaderBytes))
	if count > len(r.left) {
		count, r.err = 0, msgp.ErrShortBytes
	}
	return count
}

// Skip passes over a value.
func (r *Reader) Skip() {
	read(r, func(data []byte) (_ struct{}, left []byte, err error) {
		left, err = msgp.Skip(data)
		return struct{}{}, left, err
	})
}

// Cut reads a map, and returns how it is encoded before and after the number or the bytes that
// have a key, and those bytes. Maps that differ only there have equal rests.
func (r *Reader) Cut(key string) (rest [2]string, binary []byte) {
	start, from, to := r.offset(), -1, -1
	for count := read(r, msgp.ReadMapHeaderBytes); count > 0 && r.err == nil; count-- {
		if r.Text() != key {
			r.Skip()
			continue
		}
		if from = r.offset(); msgp.NextType(r.left) == msgp.BinType {
			binary = read(r, msgp.ReadBytesZC)
		} else {
			r.Int()
		}
		to = r.offset()
	}
	if from < 0 {
		from, to = r.offset(), r.offset()
	}
	return [2]string{r.packed[start:from], r.packed[to:r.offset()]}, binary
}
