package budget

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// queue starts a Take, and returns once that has ended or is waiting.
func queue(ctx context.Context, b *Budget, bytes int) <-chan error {
	result := make(chan error, 1)
	go func() { result <- b.Take(ctx, bytes) }()
	synctest.Wait()
	return result
}

func TestNobodyPassesAWaiterUntilItGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(10)
		require.True(t, b.TryTake(6))
		impatient, giveUp := context.WithCancel(t.Context())
		large, small := queue(impatient, b, 5), queue(t.Context(), b, 1)

		assert.Empty(t, small)
		assert.False(t, b.TryTake(1))
		assert.True(t, b.Contended())

		giveUp()
		assert.ErrorIs(t, <-large, context.Canceled)
		assert.NoError(t, <-small)
		assert.Equal(t, 7, b.Used())
		assert.False(t, b.Contended())
	})
}

func TestMoreThanTheWholeBudgetGoesAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(10)
		b.Charge(1)
		huge := queue(t.Context(), b, 50)
		assert.Empty(t, huge)

		b.Give(1)

		assert.NoError(t, <-huge)
		assert.False(t, b.TryTake(1))
	})
}

func TestAFullShareHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		whole := New(10)
		busy, other := whole.Share(5), whole.Share(5)
		require.True(t, busy.TryTake(5))
		waiting := queue(t.Context(), busy, 5)

		assert.True(t, other.TryTake(5))
		assert.False(t, other.Contended())
		assert.Empty(t, waiting)
	})
}

func TestAnyMixOfCallersStaysWithinTheBudgetAndGivesItAllBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		whole := New(100)
		shares := []*Budget{whole.Share(60), whole.Share(60), whole}
		var held atomic.Int64
		var callers sync.WaitGroup
		for seed := range uint64(500) {
			callers.Go(func() {
				random := rand.New(rand.NewPCG(seed, 0))
				pause := func(most int) time.Duration { return time.Duration(random.IntN(most)) * time.Second }
				b, bytes := shares[random.IntN(len(shares))], 1+random.IntN(60)
				ctx, cancel := context.WithTimeout(t.Context(), pause(500))
				defer cancel()
				if b.Take(ctx, bytes) == nil {
					assert.LessOrEqual(t, held.Add(int64(bytes)), int64(100))
					time.Sleep(pause(10))
					held.Add(-int64(bytes))
					b.Give(bytes)
				}
			})
		}
		callers.Wait()
		for _, b := range shares {
			assert.Zero(t, b.Used())
		}
	})
}

func TestANamedShareLastsOnlyWhileItIsInUse(t *testing.T) {
	whole := New(100)
	first, second, other := whole.Join("a", 10), whole.Join("a", 10), whole.Join("b", 10)
	assert.True(t, first.TryTake(10))
	assert.False(t, second.TryTake(1))
	assert.True(t, other.TryTake(10))

	second.Leave()
	assert.Len(t, whole.shares, 2)
	for _, share := range []*Budget{first, other} {
		share.Give(10)
		share.Leave()
	}
	assert.Empty(t, whole.shares)
}
