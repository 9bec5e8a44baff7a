package kv

import (
	"context"
	"fmt"
	"hash/maphash"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

const (
	// A list is read in few steps, and stored in many.
	maxListRead  = 100_000
	partsPerItem = 256

	// copyLifetime is how long a list's copy outlasts an export that has been killed.
	copyLifetime = 10 * time.Minute
	// copyFillsUpTo is a share of the store's memory, short of where history gives way.
	copyFillsUpTo = 0.7
)

// listReader reads one list for an export.
type listReader struct {
	*apps.App
	name, key string
	perRead   int64
}

// exportList emits a list as it was at one moment. A push or a pop between two
// steps would shift its elements, so one that needs several is read from a copy.
func exportList(ctx context.Context, app *apps.App, name string, emitPart func(parts []string) error) error {
	key := Durable(app).Prefix() + name
	length, err := app.Do(ctx, "LLEN", key).Int()
	if err != nil {
		return err
	}
	bytes := app.CountedSize(ctx, "kv-sizes", name)
	elementBytes := max(bytes/max(length, 1), 1)
	r := listReader{app, name, key, min(max(4*MaxReplyBytes/elementBytes, partsPerRead), maxListRead)}
	emit := func(elements []string) error {
		for part := range slices.Chunk(elements, int(min(max(MaxValueBytes/elementBytes, 1), partsPerItem))) {
			if err := emitPart(part); err != nil {
				return err
			}
		}
		return nil
	}

	switch elements, err := r.read(ctx, key, 0); {
	case err != nil:
		return err
	case int64(len(elements)) < r.perRead:
		return emit(elements)
	case r.hasRoomFor(ctx, bytes):
		return r.fromCopy(ctx, emit)
	}
	return r.inPlace(ctx, emit)
}

func (r listReader) read(ctx context.Context, key string, first int64) ([]string, error) {
	return r.Do(ctx, "LRANGE", key, first, first+r.perRead-1).Strings()
}

// walk visits the whole of a list, a step at a time.
func (r listReader) walk(ctx context.Context, key string, visit func([]string) error) error {
	for first := int64(0); ; first += r.perRead {
		elements, err := r.read(ctx, key, first)
		if err == nil {
			err = visit(elements)
		}
		if err != nil || int64(len(elements)) < r.perRead {
			return err
		}
	}
}

func (r listReader) hasRoomFor(ctx context.Context, bytes int64) bool {
	return slices.ContainsFunc(r.Store().ServerStats(ctx, r.App), func(s apps.ServerStats) bool {
		return s.Up && !s.IsCache && float64(s.UsedMemory+bytes) <= copyFillsUpTo*float64(s.MaxMemory)
	})
}

func (r listReader) fromCopy(ctx context.Context, emit func([]string) error) error {
	key := r.Key("kv-export:" + message.NewID(""))
	defer r.Do(context.WithoutCancel(ctx), "UNLINK", key)
	extend := redisx.Command{"PEXPIRE", key, copyLifetime.Milliseconds()}
	replies, err := r.Transaction(ctx, redisx.Command{"COPY", r.key, key}, extend)
	if err != nil {
		return err
	} else if exists, _ := replies[1].Int(); exists == 0 {
		return nil // the list has just been removed
	}
	return r.walk(ctx, key, func(elements []string) error {
		if exists, err := r.Do(ctx, extend...).Int(); err != nil {
			return err
		} else if exists == 0 {
			return fmt.Errorf("the export stood still for %s in the list %q", copyLifetime, r.name)
		}
		return emit(elements)
	})
}

// inPlace lets a full store be exported. A second reading proves the first.
func (r listReader) inPlace(ctx context.Context, emit func([]string) error) error {
	seed := maphash.MakeSeed()
	digest := func(visit func([]string) error) (uint64, error) {
		var hash maphash.Hash
		hash.SetSeed(seed)
		err := r.walk(ctx, r.key, func(elements []string) error {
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
	if again, err := digest(func([]string) error { return nil }); err != nil || again == emitted {
		return err
	}
	return fmt.Errorf("the list %q changed while it was read, and the store has no room for a copy of it: give the store more memory, or export while the list is not in use", r.name)
}
