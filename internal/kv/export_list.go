package kv

import (
	"context"
	"hash/maphash"
	"slices"
)

const (
	// A list is read in few steps, and stored in many.
	maxListRead  = 100_000
	partsPerItem = 256
)

// listReader reads one list for an export.
type listReader struct {
	source
	perRead int64
}

// exportList emits a list as it was at one moment, unless its original is to follow.
func (s source) exportList(ctx context.Context, emitPart func(parts []string) error) error {
	length, err := s.Do(ctx, "LLEN", s.key).Int()
	if err != nil {
		return err
	}
	bytes := s.CountedSize(ctx, "kv-sizes", s.name)
	if s.isOriginal {
		bytes = originalBytes(ctx, s.App, s.name)
	}
	elementBytes := max(bytes/max(length, 1), 1)
	r := listReader{s, min(max(4*MaxReplyBytes/elementBytes, partsPerRead), maxListRead)}
	emit := func(elements []string) error {
		for part := range slices.Chunk(elements, int(min(max(MaxValueBytes/elementBytes, 1), partsPerItem))) {
			if err := emitPart(part); err != nil {
				return err
			}
		}
		return nil
	}

	if s.isOriginal {
		return r.walk(ctx, emit)
	}
	switch elements, err := r.read(ctx, 0); {
	case err != nil:
		return err
	case int64(len(elements)) < r.perRead:
		return emit(elements)
	}
	return r.inPlace(ctx, emit)
}

func (r listReader) read(ctx context.Context, first int64) ([]string, error) {
	return r.Do(ctx, "LRANGE", r.key, first, first+r.perRead-1).Strings()
}

// walk visits the whole of a list, a step at a time.
func (r listReader) walk(ctx context.Context, visit func([]string) error) error {
	for first := int64(0); ; first += r.perRead {
		elements, err := r.read(ctx, first)
		if err == nil {
			err = visit(elements)
		}
		if err != nil || int64(len(elements)) < r.perRead {
			return err
		}
	}
}

// inPlace reads a list in several steps, between which a push or a pop would shift its
// elements. In a full store it may get no original, so a second reading proves the first.
func (r listReader) inPlace(ctx context.Context, emit func([]string) error) error {
	seed := maphash.MakeSeed()
	digest := func(visit func([]string) error) (uint64, error) {
		var hash maphash.Hash
		hash.SetSeed(seed)
		err := r.walk(ctx, func(elements []string) error {
			for _, element := range elements {
				maphash.WriteComparable(&hash, element)
			}
			return visit(elements)
		})
		return hash.Sum64(), err
	}
	emitted, err := digest(emit)
	if err != nil {
		return err
	}
	if again, err := digest(func([]string) error { return nil }); err != nil || again == emitted || originalBytes(ctx, r.App, r.name) > 0 {
		return err
	}
	return noRoomError(r.name)
}
