package store

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/redisx"
)

// LaneKind is what a lane stands for.
type LaneKind string

// The kinds, as the scripts name them.
const (
	QueueLane  LaneKind = "queue"
	FlowLane   LaneKind = "flow"
	PullLane   LaneKind = "pull"
	OriginLane LaneKind = "origin"
	PathLane   LaneKind = "path"
)

func (k LaneKind) hash() string {
	return string(k) + "-lanes"
}

// lane is a queue or a flow-control key as lua/lib/lanes.lua stores it.
type lane struct {
	name string

	Open    int   `msgpack:"open"`
	Waiting int   `msgpack:"waiting"`
	Size    int   `msgpack:"size"`
	Limit   int   `msgpack:"limit"`
	Rate    int   `msgpack:"rate"`
	Period  int64 `msgpack:"period"`
	Window  struct {
		Start int64 `msgpack:"start"`
		Used  int   `msgpack:"used"`
	} `msgpack:"window"`
	Paused bool `msgpack:"paused"`

	Created     int64 `msgpack:"created"`
	Updated     int64 `msgpack:"updated"`
	LimitPinned bool  `msgpack:"limit_pinned"`
	RatePinned  bool  `msgpack:"rate_pinned"`
	DownSince   int64 `msgpack:"down_since"`
	ProbeAt     int64 `msgpack:"probe_at"`
}

// laneFields are changes to a lane. False removes a field.
type laneFields map[string]any

func (a *App) configureLane(ctx context.Context, kind LaneKind, name string, fields laneFields) error {
	return a.RunRejectable(ctx, configureLaneScript, map[string]any{"kind": kind, "name": name, "fields": fields}, reasons)
}

func (a *App) lane(ctx context.Context, kind LaneKind, name string) (*lane, error) {
	packed, err := a.Do(ctx, "HGET", a.Key(kind.hash()), name).Text()
	if err != nil {
		return nil, err
	}
	l := &lane{name: name}
	return l, redisx.Decode(packed, l)
}

// lanes returns every lane of a kind that can be read, ordered by name.
func (a *App) lanes(ctx context.Context, kind LaneKind) ([]*lane, error) {
	packed, err := a.ReadHash(ctx, kind.hash())
	if err != nil {
		return nil, err
	}
	all := make([]*lane, 0, len(packed))
	for _, name := range slices.Sorted(maps.Keys(packed)) {
		if l := (&lane{name: name}); a.Readable(string(kind), name, packed[name], l) {
			all = append(all, l)
		}
	}
	return all, nil
}

// ForgetIdleLanes drops a page of the flow-control keys and destinations that
// have been unused for idle, and reports whether there may be more.
func (a *App) ForgetIdleLanes(ctx context.Context, idle time.Duration) (more bool, err error) {
	err = a.RunScript(ctx, forgetLanesScript, map[string]any{"idle": idle.Milliseconds(), "limit": redisx.ScriptLimit.Count}, &more)
	return more, err
}
