package config

import (
	"fmt"
	"math"

	"github.com/dustin/go-humanize"
)

// ByteSize is a number of bytes.
type ByteSize int64

// UnmarshalText reads plain bytes or a size with a unit: "10MiB", "10 mb".
func (b *ByteSize) UnmarshalText(text []byte) error {
	size, err := humanize.ParseBytes(string(text))
	if err != nil {
		return fmt.Errorf("read a size: %w", err)
	}
	*b = ByteSize(min(size, math.MaxInt64))
	return nil
}

// String returns the size rounded to a binary unit, such as "10 MiB".
func (b ByteSize) String() string { return humanize.IBytes(uint64(b)) }
