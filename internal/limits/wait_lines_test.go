package limits

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func never() (bool, error) { return false, nil }

func TestOnlyTheFirstInLineKeepsAsking(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		const callers = 1000
		var lines WaitLines
		var attempts, served atomic.Int64
		var waiters sync.WaitGroup
		ready := time.Now().Add(time.Second)

		for range callers {
			waiters.Go(func() {
				assert.NoError(t, lines.Try(t.Context(), "k", time.Minute, func() (bool, error) {
					attempts.Add(1)
					if time.Now().Before(ready) {
						return false, nil
					}
					served.Add(1)
					return true, nil
				}))
			})
		}
		waiters.Wait()

		assert.EqualValues(t, callers, served.Load())
		assert.Less(t, attempts.Load(), int64(2*callers+20), "two each, and one caller's polling")
		assert.LessOrEqual(t, time.Since(ready), lastPause)
		assert.Empty(t, lines.lines)
	})
}

func TestAWaitEndsOnTimeAtTheFrontOrBehind(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var lines WaitLines
		var waiters sync.WaitGroup
		began := time.Now()

		for _, wait := range []time.Duration{2 * time.Second, time.Second, 3 * time.Second, 0} {
			waiters.Go(func() {
				assert.NoError(t, lines.Try(t.Context(), "k", wait, never))
				assert.Equal(t, wait, time.Since(began))
			})
			synctest.Wait()
		}
		waiters.Wait()

		assert.Empty(t, lines.lines)
	})
}

func TestCallersThatHangUpLeaveTheLine(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var lines WaitLines
		var waiters sync.WaitGroup
		ctx, hangUp := context.WithCancel(t.Context())
		for range 2 {
			waiters.Go(func() { assert.ErrorIs(t, lines.Try(ctx, "k", time.Hour, never), context.Canceled) })
		}
		synctest.Wait()

		hangUp()
		waiters.Wait()

		assert.Empty(t, lines.lines)
	})
}

func TestAnErrorEndsAWaitWhateverOtherLinesDo(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var lines WaitLines
		var other sync.WaitGroup
		defer other.Wait()
		other.Go(func() { assert.NoError(t, lines.Try(t.Context(), "other", time.Minute, never)) })
		synctest.Wait()
		down, attempts := errors.New("down"), 0

		err := lines.Try(t.Context(), "k", time.Second, func() (bool, error) {
			if attempts++; attempts < 3 {
				return false, nil
			}
			return false, down
		})

		require.ErrorIs(t, err, down)
		assert.Equal(t, 3, attempts)
	})
}
