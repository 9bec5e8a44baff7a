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

func TestAJobWorksAtTheEarliestTimeAskedAndNotAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, rounds := time.Now(), make(chan time.Duration, 10)
		job := loop.NewJob(func(context.Context, string) (time.Duration, error) {
			rounds <- time.Since(start)
			return loop.Never, nil
		})
		for _, wait := range []time.Duration{time.Hour, time.Minute, 2 * time.Minute} {
			job.After("app", wait)
		}
		go job.Run(t.Context())

		time.Sleep(24 * time.Hour)
		assert.Equal(t, time.Minute, <-rounds)
		assert.Empty(t, rounds)
	})
}

func TestASlowKeyHoldsUpNoOtherAndMissesNoRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		begun, release := make(chan string, 10), make(chan struct{})
		job := loop.NewJob(func(_ context.Context, key string) (time.Duration, error) {
			if begun <- key; key == "slow" {
				<-release
			}
			return loop.Never, nil
		})
		go job.Run(t.Context())
		job.After("slow", 0)
		assert.Equal(t, "slow", <-begun)

		job.After("slow", 0)
		job.After("quick", time.Second)
		assert.Equal(t, "quick", <-begun)

		close(release)
		assert.Equal(t, "slow", <-begun)
	})
}

func TestALimitedJobGivesKeysTheirTurnsInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, begun := time.Now(), make([]time.Duration, 5)
		job := loop.NewLimitedJob(2, func(_ context.Context, key int) (time.Duration, error) {
			begun[key] = time.Since(start).Round(time.Minute)
			time.Sleep(time.Minute)
			return loop.Never, nil
		})
		for key := range begun {
			job.After(key, time.Duration(key))
		}
		go job.Run(t.Context())

		time.Sleep(90 * time.Second)
		assert.Equal(t, 90*time.Second, job.BusyFor(4).Round(time.Second), "waiting counts")
		assert.Zero(t, job.BusyFor(0))
		time.Sleep(time.Hour)
		assert.Zero(t, job.BusyFor(4))
		assert.Equal(t, []time.Duration{0, 0, time.Minute, time.Minute, 2 * time.Minute}, begun)
	})
}

func TestAFailingJobBacksOffAndStallsUnlessTheErrorIsContained(t *testing.T) {
	for failure, stalls := range map[error]bool{errors.New("broken"): true, loop.Contained("damaged"): false} {
		synctest.Test(t, func(t *testing.T) {
			var rounds atomic.Int32
			var mended atomic.Bool
			job := loop.NewJob(func(context.Context, string) (time.Duration, error) {
				if rounds.Add(1); mended.Load() {
					return time.Hour, nil
				}
				return 0, failure
			})
			go job.Run(t.Context())
			job.After("app", 0)

			time.Sleep(time.Minute)
			assert.Equal(t, stalls, job.Stalled())
			assert.InDelta(t, 60, rounds.Load(), 10)

			mended.Store(true)
			time.Sleep(2 * loop.Poll)
			assert.False(t, job.Stalled())
		})
	}
}
