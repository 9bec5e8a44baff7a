package apps

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/internal/redisx"
)

// readsPerRoom keeps a burst within the quota. A node reads what the app holds again
// once it has written this part of the room that was left, so it reads seldom while
// there is much, and for every write when there is little.
const readsPerRoom = 8

// storeRoom is what this node may write before it reads the app's usage again.
type storeRoom struct {
	limit, bytes int64
	ends         time.Time
}

// BytesError means that a write was refused under the quota storeBytes. It is
// redisx.ErrFull, so what goes on in a full store goes on here too.
type BytesError struct {
	limit, held, asked int64
}

func (BytesError) Unwrap() error { return redisx.ErrFull }

func (e BytesError) Error() string {
	size := func(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }
	text := fmt.Sprintf("over the app's quota storeBytes, which is %d (%s): it holds %d bytes (%s)", e.limit, size(e.limit), e.held, size(e.held))
	if e.asked > e.limit {
		return fmt.Sprintf("%s, and this request, of %s, can never fit", text, size(e.asked))
	} else if e.asked > 0 {
		text += ", and this request adds " + size(e.asked)
	}
	return text + "; cancel or delete messages, dead letters, schedules or keys, or have the quota raised"
}

// AdmitBytes lets a caller store something other than messages. replaced gives the size
// of what it takes the place of, and is called only if it would not fit beside that. Call
// done once it is stored, or has failed to be.
func (a *App) AdmitBytes(ctx context.Context, bytes int, replaced func() int64) (done func(), err error) {
	limit, growth := a.Quotas().StoreBytes, int64(bytes)
	if limit == 0 {
		return func() {}, nil
	}
	err = a.inQuotaTurn(ctx, func(ctx context.Context) error {
		err := a.takeRoom(ctx, limit, growth)
		if errors.As(err, new(BytesError)) {
			if growth, err = max(growth-replaced(), 0), nil; growth > 0 {
				err = a.takeRoom(ctx, limit, growth)
			}
		}
		if err == nil {
			a.quota.arriving.Add(growth)
		}
		return err
	})
	if err != nil {
		return func() {}, a.countRefusal(err)
	}
	return func() { a.quota.arriving.Add(-growth) }, nil
}

// CountedSize reads one size from a hash of them. One that cannot be read frees no room.
func (a *App) CountedSize(ctx context.Context, hash, name string) int64 {
	text, _ := a.Do(ctx, "HGET", a.Key(hash), name).Text()
	size, _ := strconv.ParseInt(text, 10, 64)
	return size
}

func (a *App) countRefusal(err error) error {
	if errors.As(err, new(BytesError)) {
		a.quota.byteRefusals.Add(1)
		a.CheckOnce() // so that its alerts hear
	}
	return err
}

func (a *App) takeRoom(ctx context.Context, limit, bytes int64) error {
	if limit == 0 {
		return nil
	}
	room := &a.quota.room
	if room.limit != limit || room.bytes < bytes || time.Now().After(room.ends) {
		held, err := a.readRoom(ctx, limit)
		if err != nil {
			return err
		}
		if held+bytes > limit {
			return BytesError{limit, held, bytes}
		}
	}
	room.bytes -= bytes
	return nil
}

// readRoom returns what the app holds, with what is on its way from this node.
func (a *App) readRoom(ctx context.Context, limit int64) (held int64, err error) {
	arriving := a.quota.arriving.Load() // first, so that nothing is missed between the two
	usage, err := a.Usage(ctx)
	if err != nil {
		return 0, err
	}
	a.NoteUsage(usage)
	held = usage.Counted() + arriving
	a.quota.room = storeRoom{limit, (limit - held) / readsPerRoom, time.Now().Add(loop.Poll)}
	return held, nil
}

// CountValues follows a write to durable keys, whose effect on their size only the store knows.
func (a *App) CountValues(ctx context.Context, bytes int) {
	limit := a.Quotas().StoreBytes
	if limit == 0 {
		return
	}
	// The write has succeeded, and the next sweep reads the usage if this cannot.
	_ = a.inQuotaTurn(ctx, func(ctx context.Context) (err error) {
		room := &a.quota.room
		if room.bytes -= int64(bytes); room.limit != limit || room.bytes <= 0 || a.overQuota() != nil {
			_, err = a.readRoom(ctx, limit)
		}
		return err
	})
}

// NoteUsage tells the app what it holds.
func (a *App) NoteUsage(usage Usage) {
	a.quota.held.Store(usage.Counted())
}

// QuotaLeft is the bytes that the app may still add, which is negative if it is over its quota.
func (a *App) QuotaLeft() int64 {
	if limit := a.Quotas().StoreBytes; limit > 0 {
		return limit - a.quota.held.Load()
	}
	return math.MaxInt64
}

func (a *App) overQuota() error {
	limit, held := a.Quotas().StoreBytes, a.quota.held.Load()
	if limit == 0 || held < limit {
		return nil
	}
	a.CheckOnce() // it may hold less by now
	return BytesError{limit: limit, held: held}
}
