package batch_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/redisx/batch"
)

// gated is a group whose batches wait for the test's go-ahead.
type gated struct {
	*batch.Group[int, int]
	proceed chan error
	batches [][]int
}

func newGated(limit batch.Size) *gated {
	g := &gated{proceed: make(chan error)}
	g.Group = batch.NewGroup(limit, time.Second, func(ins []int) ([]int, error) {
		g.batches = append(g.batches, ins)
		outs := make([]int, len(ins))
		for i, in := range ins {
			outs[i] = -in
		}
		return outs, <-g.proceed
	})
	return g
}

func TestCallsThatArriveMeanwhileShareTheNextBatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGated(batch.Size{Count: 3, Bytes: 100})
		var calls sync.WaitGroup
		for in, bytes := range []int{1, 1, 1, 1, 1, 500, 60, 60} {
			calls.Go(func() {
				out, err := g.Do(t.Context(), in, batch.Size{Count: 1, Bytes: bytes})
				assert.NoError(t, err)
				assert.Equal(t, -in, out)
			})
			synctest.Wait()
		}
		close(g.proceed)
		calls.Wait()

		assert.Equal(t, [][]int{{0}, {1, 2, 3}, {4}, {5}, {6}, {7}}, g.batches)
	})
}

func TestOnlyABusyGroupWaitsForMore(t *testing.T) {
	for crowd, want := range map[int]time.Duration{3: 0, 20: time.Second} {
		synctest.Test(t, func(t *testing.T) {
			g := newGated(batch.Size{Count: 100})
			var calls sync.WaitGroup
			for in := range 1 + crowd {
				calls.Go(func() { _, _ = g.Do(t.Context(), in, batch.Size{Count: 1}) })
				synctest.Wait()
			}
			close(g.proceed)
			calls.Wait()
			synctest.Wait()

			start := time.Now()
			_, err := g.Do(t.Context(), 0, batch.Size{Count: 1})

			assert.NoError(t, err)
			assert.Equal(t, want, time.Since(start))
		})
	}
}

func TestABusyGroupWaitsOnlyUntilItsCallersAreBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const callers, rounds = 20, 3
		g := newGated(batch.Size{Count: 100})
		var calls sync.WaitGroup
		calls.Go(func() { _, _ = g.Do(t.Context(), -1, batch.Size{Count: 1}) })
		synctest.Wait()
		for in := range callers {
			calls.Go(func() {
				for range rounds {
					_, _ = g.Do(t.Context(), in, batch.Size{Count: 1})
					time.Sleep(time.Duration(in) * time.Millisecond)
				}
			})
		}
		synctest.Wait()
		start := time.Now()
		close(g.proceed)
		calls.Wait()

		assert.Equal(t, rounds*(callers-1)*time.Millisecond, time.Since(start))
		assert.Len(t, g.batches, 1+rounds)
		time.Sleep(time.Second) // for the last wait to end
	})
}

func TestAFailureStaysWithItsBatchAndAnAbandonedCallNeverRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGated(batch.Size{Count: 10, Bytes: 10})
		abandoned, abandon := context.WithCancel(t.Context())
		errs := make([]error, 3)
		var calls sync.WaitGroup
		for in, ctx := range []context.Context{t.Context(), abandoned, t.Context()} {
			calls.Go(func() { _, errs[in] = g.Do(ctx, in, batch.Size{Count: 1}) })
			synctest.Wait()
		}
		abandon()
		broken := errors.New("broken")
		g.proceed <- broken
		g.proceed <- nil
		calls.Wait()

		assert.Equal(t, []error{broken, context.Canceled, nil}, errs)
		assert.Equal(t, [][]int{{0}, {2}}, g.batches)
	})
}
