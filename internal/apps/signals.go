package apps

import (
	"context"

	"github.com/duepost/duepost/internal/loop"
)

// Signals carry scripts' notices to the loops that sleep between rounds of
// work. A notice can be lost, so those loops also poll.
type Signals struct {
	Ready  chan struct{} // there are messages to claim
	Timer  chan struct{} // a timer was set that is earlier than all others
	Tick   chan struct{} // a schedule got a new next tick
	Cancel chan struct{} // a message was cancelled in flight
}

func newSignals() Signals {
	signal := func() chan struct{} { return make(chan struct{}, 1) }
	return Signals{Ready: signal(), Timer: signal(), Tick: signal(), Cancel: signal()}
}

// listen passes notices on until the store closes. One subscription serves every app.
func (s *Store) listen(ctx context.Context) {
	var channels []string
	apps := map[string]*App{}
	signals := map[string]map[string]chan struct{}{}
	for _, app := range s.apps {
		channel := app.Key("notices")
		channels, apps[channel] = append(channels, channel), app
		signals[channel] = map[string]chan struct{}{
			"ready": app.Signals.Ready, "timer": app.Signals.Timer, "tick": app.Signals.Tick, "cancel": app.Signals.Cancel,
		}
	}

	s.pool.Listen(ctx, channels, func(channel, notice string) {
		if signal := signals[channel][notice]; signal != nil {
			loop.Wake(signal)
		} else {
			apps[channel].WakePolls(notice)
		}
	})
}
