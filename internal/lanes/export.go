package lanes

import (
	"context"

	"github.com/duepost/duepost/internal/apps"
)

// Item is a lane's settings in an export.
type Item struct {
	Kind   Kind   `msgpack:"kind"`
	Name   string `msgpack:"name"`
	Fields Fields `msgpack:"fields"`
}

// Export emits the settings of queues, pull queues and flow-control keys.
func Export(ctx context.Context, app *apps.App, emit func(*Item) error) error {
	for _, kind := range []Kind{OfQueue, OfPull, OfFlow} {
		lanes, err := app.ReadHash(ctx, kind.Hash())
		if err != nil {
			return err
		}
		for name, packed := range lanes {
			item := &Item{Kind: kind, Name: name}
			if !app.Readable(string(kind), name, packed, &item.Fields) {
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

// Import replaces a lane's settings with an export's.
func Import(ctx context.Context, app *apps.App, item *Item) error {
	return configure(ctx, app, item.Kind, item.Name, item.Fields)
}
