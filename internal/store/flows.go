package store

import (
	"context"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

func (l *lane) flow(now time.Time) *message.FlowState {
	state := &message.FlowState{
		Flow: message.Flow{Key: l.name, Parallelism: l.Limit, Rate: l.Rate, Period: time.Duration(l.Period) * time.Millisecond},
		Open: l.Open, Waiting: l.Waiting, PeriodStart: redisx.OptionalTime(l.Window.Start),
		Paused: l.Paused, ParallelismPinned: l.LimitPinned, RatePinned: l.RatePinned,
	}
	if now.Before(state.PeriodStart.Add(state.Period)) {
		state.Started = l.Window.Used
	}
	return state
}

// Flow returns one flow-control key.
func (a *App) Flow(ctx context.Context, key string) (*message.FlowState, error) {
	l, err := a.lane(ctx, FlowLane, key)
	if err != nil {
		return nil, err
	}
	now, err := a.Now(ctx)
	return l.flow(now), err
}

// Flows returns the flow-control keys that contain search, in order.
func (a *App) Flows(ctx context.Context, search string) ([]*message.FlowState, error) {
	now, err := a.Now(ctx)
	if err != nil {
		return nil, err
	}
	lanes, err := a.lanes(ctx, FlowLane)
	var flows []*message.FlowState
	for _, l := range lanes {
		if strings.Contains(l.name, search) {
			flows = append(flows, l.flow(now))
		}
	}
	return flows, err
}

// PauseFlow holds a key's messages back, or lets them go again.
func (a *App) PauseFlow(ctx context.Context, key string, paused bool) error {
	return a.configureLane(ctx, FlowLane, key, laneFields{"paused": paused})
}

// ResetFlowRate ends a key's current period.
func (a *App) ResetFlowRate(ctx context.Context, key string) error {
	return a.configureLane(ctx, FlowLane, key, laneFields{"window": false})
}

// PinFlow sets the limits that are not zero, and keeps messages from changing
// them. What the current period has spent still counts.
func (a *App) PinFlow(ctx context.Context, limits message.Flow) error {
	fields := laneFields{}
	if limits.Parallelism != 0 {
		fields["limit"], fields["limit_pinned"] = limits.Parallelism, true
	}
	if limits.Rate != 0 {
		fields["rate"], fields["rate_pinned"] = limits.Rate, true
	}
	if limits.Period != 0 {
		fields["period"], fields["rate_pinned"] = redisx.CeilMilliseconds(limits.Period), true
	}
	return a.configureLane(ctx, FlowLane, limits.Key, fields)
}

// UnpinFlow lets the next message set the chosen limits again.
func (a *App) UnpinFlow(ctx context.Context, key string, parallelism, rate bool) error {
	fields := laneFields{}
	if parallelism {
		fields["limit_pinned"] = false
	}
	if rate {
		fields["rate_pinned"] = false
	}
	return a.configureLane(ctx, FlowLane, key, fields)
}
