package apps

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/duepost/duepost/internal/redisx"
)

// Quotas limit what an app's callers may add. Zero means no limit, but for VectorBytes.
type Quotas struct {
	MessagesPerSecond int64 `json:"messagesPerSecond" msgpack:"messages_per_second,omitempty"`
	StoreBytes        int64 `json:"storeBytes"        msgpack:"store_bytes,omitempty"`
	VectorBytes       int64 `json:"vectorBytes"       msgpack:"vector_bytes,omitempty"`
}

// DefaultVectorBytes holds for an app whose VectorBytes is zero, since vectors never expire.
const DefaultVectorBytes = 1 << 30

// VectorLimit is the most bytes that the app's vectors may take.
func (q Quotas) VectorLimit() int64 {
	return cmp.Or(q.VectorBytes, DefaultVectorBytes)
}

// quotaState is what this node knows of an app's use of its quotas.
type quotaState struct {
	limits atomic.Pointer[Quotas] // nil if it has none
	// turn is held while rate and room are used, which may take a round trip.
	turn chan struct{}
	rate rateGrant
	room storeRoom

	// held is what counted against StoreBytes when it was last read, and arriving
	// what has been admitted and is not stored yet.
	held, arriving atomic.Int64

	rateRefusals, byteRefusals, vectorRefusals atomic.Int64
}

// Quotas returns the app's quotas.
func (a *App) Quotas() Quotas {
	if limits := a.quota.limits.Load(); limits != nil {
		return *limits
	}
	return Quotas{}
}

func (a *App) setQuotas(quotas Quotas) {
	switch quotas {
	case a.Quotas():
		return
	case Quotas{}:
		a.quota.limits.Store(nil)
	default:
		a.quota.limits.Store(&quotas)
	}
	a.CheckOnce()
}

// QuotaRefusals counts the writes that this node has refused, by quota.
func (a *App) QuotaRefusals() Quotas {
	return Quotas{MessagesPerSecond: a.quota.rateRefusals.Load(), StoreBytes: a.quota.byteRefusals.Load(), VectorBytes: a.quota.vectorRefusals.Load()}
}

// CountVectorRefusal notes a write that the database has refused under VectorBytes.
func (a *App) CountVectorRefusal() {
	a.quota.vectorRefusals.Add(1)
	a.CheckOnce() // so that its alerts hear
}

// Admit lets a caller add messages, all or none. size estimates their bytes, and is
// called only under a quota. Call done once they are stored, or have failed to be.
// Work that has already been accepted does not ask.
func (a *App) Admit(ctx context.Context, messages int, size func() int) (done func(), err error) {
	limits := a.quota.limits.Load()
	if err := a.StoreBlocked(); err != nil || limits == nil {
		return func() {}, err
	}
	bytes := int64(size())
	err = a.inQuotaTurn(ctx, func(ctx context.Context) error {
		if err := a.takeRoom(ctx, limits.StoreBytes, bytes); err != nil {
			return a.countRefusal(err)
		}
		if err := a.takeRate(ctx, limits.MessagesPerSecond, int64(messages)); err != nil {
			return err
		}
		a.quota.arriving.Add(bytes)
		return nil
	})
	if err != nil {
		return func() {}, err
	}
	return func() { a.quota.arriving.Add(-bytes) }, nil
}

func (a *App) inQuotaTurn(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, redisx.CallTimeout)
	defer cancel()
	select {
	case a.quota.turn <- struct{}{}:
		defer func() { <-a.quota.turn }()
		return work(ctx)
	case <-ctx.Done():
		return redisx.TimeoutAsOutage(ctx.Err())
	}
}
