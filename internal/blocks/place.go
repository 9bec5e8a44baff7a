package blocks

import (
	"cmp"
	"encoding/binary"
	"math"
	"strconv"
	"strings"
	"time"
)

// Place is the id of an entry of the history's stream. The zero Place is before all entries.
type Place struct {
	Milli, Sequence uint64
}

// End is after all entries.
var End = Place{math.MaxUint64, math.MaxUint64}

// PlaceOf reads an entry's id. Milliseconds alone mean the first entry that could have them.
func PlaceOf(id string) (p Place) {
	milli, sequence, _ := strings.Cut(id, "-")
	p.Milli, _ = strconv.ParseUint(milli, 10, 64)
	p.Sequence, _ = strconv.ParseUint(sequence, 10, 64)
	return p
}

// String returns the entry's id.
func (p Place) String() string {
	return strconv.FormatUint(p.Milli, 10) + "-" + strconv.FormatUint(p.Sequence, 10)
}

// Time is when the entry was written.
func (p Place) Time() time.Time {
	return time.UnixMilli(int64(p.Milli))
}

// Compare orders places as the stream does.
func (p Place) Compare(other Place) int {
	return cmp.Or(cmp.Compare(p.Milli, other.Milli), cmp.Compare(p.Sequence, other.Sequence))
}

// After reports whether p is later than other.
func (p Place) After(other Place) bool {
	return p.Compare(other) > 0
}

// Next is the first place after p.
func (p Place) Next() Place {
	if p.Sequence == math.MaxUint64 {
		return Place{p.Milli + 1, 0}
	}
	return Place{p.Milli, p.Sequence + 1}
}

// A block's key is the last place of its batch, and its number in that batch.
const (
	placeBytes = 16
	lastNumber = math.MaxUint16
)

func (p Place) key(number uint16) string {
	key := binary.BigEndian.AppendUint64(make([]byte, 0, placeBytes+2), p.Milli)
	return string(binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint64(key, p.Sequence), number))
}

// BatchOf returns the last place of the batch that a block's key is in.
func BatchOf(key string) Place {
	var raw [placeBytes]byte
	copy(raw[:], key)
	return Place{binary.BigEndian.Uint64(raw[:]), binary.BigEndian.Uint64(raw[8:])}
}
