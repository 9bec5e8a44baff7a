package store

import "context"

// laneItem is a lane's settings in an export.
type laneItem struct {
	Kind   LaneKind   `msgpack:"kind"`
	Name   string     `msgpack:"name"`
	Fields laneFields `msgpack:"fields"`
}

// exportLanes emits the settings of queues, pull queues and flow-control keys.
func (a *App) exportLanes(ctx context.Context, emit func(*laneItem) error) error {
	for _, kind := range []LaneKind{QueueLane, PullLane, FlowLane} {
		lanes, err := a.ReadHash(ctx, kind.hash())
		if err != nil {
			return err
		}
		for name, packed := range lanes {
			item := &laneItem{Kind: kind, Name: name}
			if !a.Readable(string(kind), name, packed, &item.Fields) {
				continue
			}
			for _, count := range []string{"open", "waiting", "size", "expected"} {
				delete(item.Fields, count) // the messages bring these back
			}
			if err := emit(item); err != nil {
				return err
			}
		}
	}
	return nil
}

// importLane replaces a lane's settings with an export's.
func (a *App) importLane(ctx context.Context, item *laneItem) error {
	return a.configureLane(ctx, item.Kind, item.Name, item.Fields)
}
