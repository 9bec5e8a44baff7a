package delivery

import "sync/atomic"

// maxIdleGoroutines is enough for the attempts that one round of finishing ends at once.
const maxIdleGoroutines = 256

// goroutines runs each function at once, on a goroutine that has finished another if
// there is one. A new one would first have to grow its stack, by copying it twice.
type goroutines struct {
	work chan func()
	idle atomic.Int32
}

func newGoroutines() *goroutines {
	return &goroutines{work: make(chan func())}
}

func (g *goroutines) run(f func()) {
	select {
	case g.work <- f:
	default:
		go g.serve(f)
	}
}

func (g *goroutines) serve(f func()) {
	for ; f != nil; f = g.next() {
		f()
	}
}

func (g *goroutines) next() func() {
	defer g.idle.Add(-1)
	if g.idle.Add(1) > maxIdleGoroutines {
		return nil
	}
	return <-g.work
}

// close ends each goroutine once it is idle. Call it after the last run.
func (g *goroutines) close() {
	close(g.work)
}
