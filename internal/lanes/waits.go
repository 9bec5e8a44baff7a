package lanes

import (
	"context"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/redisx"
)

// Wait is the lane that a due message waits in.
type Wait struct {
	Kind  Kind
	Ahead int // messages before it

	Paused      bool
	Open, Limit int
	Rate        int
	Period      time.Duration
	// DownSince and NextProbe are set for a host or a path that refuses every attempt.
	DownSince, NextProbe time.Time
}

// WhyWaiting returns what holds a message back, or nil if no lane does.
func WhyWaiting(ctx context.Context, app *apps.App, id string) (*Wait, error) {
	var found *struct {
		Kind  Kind `msgpack:"kind"`
		Ahead int  `msgpack:"ahead"`
		Lane  Lane `msgpack:"lane"`
	}
	if err := app.RunScript(ctx, explainWaitScript, id, &found); err != nil || found == nil {
		return nil, err
	}
	l := found.Lane
	return &Wait{
		Kind: found.Kind, Ahead: found.Ahead, Paused: l.Paused, Open: l.Open, Limit: l.Limit,
		Rate: l.Rate, Period: time.Duration(l.Period) * time.Millisecond,
		DownSince: redisx.OptionalTime(l.DownSince), NextProbe: redisx.OptionalTime(l.ProbeAt),
	}, nil
}
