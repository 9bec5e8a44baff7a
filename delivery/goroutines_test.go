package delivery

import (
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
)

// synctest fails the test if a goroutine outlasts it.
func TestGoroutinesRunAllAtOnceAndFewAreKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGoroutines()
		defer g.close()
		for range 2 {
			var started sync.WaitGroup
			release := make(chan struct{})
			for range 3 * maxIdleGoroutines {
				started.Add(1)
				g.run(func() {
					started.Done()
					<-release
				})
			}
			started.Wait()
			require.Zero(t, g.idle.Load())

			close(release)
			synctest.Wait()
			require.EqualValues(t, maxIdleGoroutines, g.idle.Load())
		}
	})
}
