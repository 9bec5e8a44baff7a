package store

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// Holdup is the lane that a due message waits in.
type Holdup struct {
	Kind  LaneKind
	Ahead int // messages before it

	Paused      bool
	Open, Limit int
	Rate        int
	Period      time.Duration
	// DownSince and NextProbe are set for a host or a path that refuses every attempt.
	DownSince, NextProbe time.Time
}

// Holdup returns what holds a message back, or nil if no lane does.
func (a *App) Holdup(ctx context.Context, id string) (*Holdup, error) {
	var found *struct {
		Kind  LaneKind `msgpack:"kind"`
		Ahead int      `msgpack:"ahead"`
		Lane  lane     `msgpack:"lane"`
	}
	if err := a.RunScript(ctx, explainWaitScript, id, &found); err != nil || found == nil {
		return nil, err
	}
	l := found.Lane
	return &Holdup{
		Kind: found.Kind, Ahead: found.Ahead, Paused: l.Paused, Open: l.Open, Limit: l.Limit,
		Rate: l.Rate, Period: time.Duration(l.Period) * time.Millisecond,
		DownSince: redisx.OptionalTime(l.DownSince), NextProbe: redisx.OptionalTime(l.ProbeAt),
	}, nil
}

// Failing is a destination whose last attempt failed.
type Failing struct {
	Message     *message.Message // of that attempt
	Failure     string
	Since, Last time.Time
	Attempts    int // in a row
}

// Failing returns the destinations whose last attempt failed, latest first.
func (a *App) Failing(ctx context.Context) ([]Failing, error) {
	packed, err := a.ReadHash(ctx, "failing")
	if err != nil {
		return nil, err
	}
	byMessage := map[string]Failing{}
	for path, value := range packed {
		var id string
		var f Failing
		var since, last int64
		if !a.Readable("failing destination", path, value, &id, &f.Failure, &since, &last, &f.Attempts) {
			continue
		}
		f.Since, f.Last = time.UnixMilli(since), time.UnixMilli(last)
		byMessage[id] = f
	}

	found, err := a.messages(ctx, slices.Collect(maps.Keys(byMessage)))
	var all []Failing
	for id, m := range found {
		f := byMessage[id]
		f.Message = m
		all = append(all, f)
	}
	slices.SortFunc(all, func(a, b Failing) int { return cmp.Or(b.Last.Compare(a.Last), cmp.Compare(a.Message.ID, b.Message.ID)) })
	return all, err
}
