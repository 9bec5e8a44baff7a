package redisx

import "context"

// A value in transit sits in a connection's buffer, which Redis counts against its
// limit. So large ones take turns, or a burst would fill a store that is empty.
const (
	maxTransitBytes = 16 << 20
	smallValueBytes = 256 << 10
)

// AwaitTransit waits until a value of size bytes may be sent to or from the
// keyspace's primary. Each primary counts apart, so one that hangs holds up no other.
func (k *Keyspace) AwaitTransit(ctx context.Context, size int) (done func(), err error) {
	if size <= smallValueBytes {
		return func() {}, nil
	}
	primary, err := k.Primary(ctx)
	if err != nil {
		return nil, err
	}
	share := k.pool.transit.Join(primary, maxTransitBytes)
	if err := share.Take(ctx, size); err != nil {
		share.Leave()
		return nil, TimeoutAsOutage(err)
	}
	return func() {
		share.Give(size)
		share.Leave()
	}, nil
}
