package lanes

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

func (l *Lane) flow(now time.Time) *FlowState {
	state := &FlowState{
		Flow: message.Flow{Key: l.Name, Parallelism: l.Limit, Rate: l.Rate, Period: time.Duration(l.Period) * time.Millisecond},
		Open: l.Open, Waiting: l.Waiting, PeriodStart: redisx.OptionalTime(l.Window.Start),
		Paused: l.Paused, ParallelismPinned: l.LimitPinned, RatePinned: l.RatePinned,
	}
	if now.Before(state.PeriodStart.Add(state.Period)) {
		state.Started = l.Window.Used
	}
	return state
}

// GetFlow returns one flow-control key.
func GetFlow(ctx context.Context, app *apps.App, key string) (*FlowState, error) {
	l, err := Get(ctx, app, OfFlow, key)
	if err != nil {
		return nil, err
	}
	now, err := app.Now(ctx)
	return l.flow(now), err
}

// ListFlows returns the flow-control keys that contain search, in order.
func ListFlows(ctx context.Context, app *apps.App, search string) ([]*FlowState, error) {
	now, err := app.Now(ctx)
	if err != nil {
		return nil, err
	}
	lanes, err := List(ctx, app, OfFlow)
	var flows []*FlowState
	for _, l := range lanes {
		if strings.Contains(l.Name, search) {
			flows = append(flows, l.flow(now))
		}
	}
	return flows, err
}

// PauseFlow holds a key's messages back, or lets them go again.
func PauseFlow(ctx context.Context, caller *apps.Caller, key string, paused bool) error {
	action := "flow-control.resume"
	if paused {
		action = "flow-control.pause"
	}
	return configureFlow(ctx, caller, action, key, Fields{"paused": paused})
}

// ResetFlowRate ends a key's current period.
func ResetFlowRate(ctx context.Context, caller *apps.Caller, key string) error {
	return configureFlow(ctx, caller, "flow-control.reset", key, Fields{"window": false})
}

// PinFlow sets the limits that are not zero, and keeps messages from changing
// them. What the current period has spent still counts.
func PinFlow(ctx context.Context, caller *apps.Caller, limits message.Flow) error {
	if err := caller.Require(auth.Manage); err != nil {
		return err
	}
	if limits == (message.Flow{Key: limits.Key}) {
		return apps.Errorf(apps.Invalid, "give the parallelism, rate or period to pin")
	}
	if limits.Period != 0 && limits.Rate == 0 {
		// The two are pinned together, and no rate would mean no limit for good.
		flow, err := GetFlow(ctx, caller.App, limits.Key)
		if errors.Is(err, redisx.ErrNotFound) || (err == nil && flow.Rate == 0) {
			return apps.Errorf(apps.Invalid, "the key has no rate for this period to apply to: give one")
		}
	}
	fields := Fields{}
	if limits.Parallelism != 0 {
		fields["limit"], fields["limit_pinned"] = limits.Parallelism, true
	}
	if limits.Rate != 0 {
		fields["rate"], fields["rate_pinned"] = limits.Rate, true
	}
	if limits.Period != 0 {
		fields["period"], fields["rate_pinned"] = redisx.CeilMilliseconds(limits.Period), true
	}
	return configureFlow(ctx, caller, "flow-control.pin", limits.Key, fields)
}

// UnpinFlow lets the next message set the chosen limits again.
func UnpinFlow(ctx context.Context, caller *apps.Caller, key string, parallelism, rate bool) error {
	fields := Fields{}
	if parallelism {
		fields["limit_pinned"] = false
	}
	if rate {
		fields["rate_pinned"] = false
	}
	return configureFlow(ctx, caller, "flow-control.unpin", key, fields)
}

func configureFlow(ctx context.Context, caller *apps.Caller, action, key string, fields Fields) (err error) {
	defer caller.Audit(ctx, action, key, &err)
	if err := cmp.Or(caller.Require(auth.Manage), apps.InvalidField("flow control key", message.CheckKey(key))); err != nil {
		return err
	}
	return configure(ctx, caller.App, OfFlow, key, fields)
}
