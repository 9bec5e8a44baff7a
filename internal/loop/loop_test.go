package loop_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/loop"
)

func TestALoopWakesOnASignalAndPollsWithoutOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var rounds atomic.Int32
		wake := make(chan struct{})
		go loop.New(func(context.Context) (time.Duration, error) { rounds.Add(1); return time.Hour, nil }, wake).Run(t.Context())

		wake <- struct{}{}
		synctest.Wait()
		assert.EqualValues(t, 2, rounds.Load())

		time.Sleep(3 * loop.Poll)
		synctest.Wait()
		assert.EqualValues(t, 5, rounds.Load())
	})
}

func TestAFailingLoopBacksOffAndReportsItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var rounds atomic.Int32
		var mended atomic.Bool
		l := loop.New(func(context.Context) (time.Duration, error) {
			if rounds.Add(1); mended.Load() {
				return time.Hour, nil
			}
			return 0, errors.New("broken")
		}, nil)
		go l.Run(t.Context())
		assert.False(t, l.Stalled())

		time.Sleep(time.Minute)
		assert.True(t, l.Stalled())
		assert.Less(t, rounds.Load(), int32(70))

		mended.Store(true)
		time.Sleep(2 * loop.Poll)
		assert.False(t, l.Stalled())
	})
}

func TestAContainedErrorIsNoStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var rounds atomic.Int32
		l := loop.New(func(context.Context) (time.Duration, error) { rounds.Add(1); return 0, loop.Contained("damaged") }, nil)
		go l.Run(t.Context())

		time.Sleep(time.Minute)
		assert.False(t, l.Stalled())
		assert.Less(t, rounds.Load(), int32(70))
	})
}
