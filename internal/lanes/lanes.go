package lanes

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

// Kind is what a lane stands for.
type Kind string

// The kinds, as the scripts name them.
const (
	OfQueue  Kind = "queue"
	OfFlow   Kind = "flow"
	OfPull   Kind = "pull"
	OfOrigin Kind = "origin"
	OfPath   Kind = "path"
)

// Hash names the key that holds the lanes of the kind.
func (k Kind) Hash() string {
	return string(k) + "-lanes"
}

// Lane is a queue or a flow-control key as lua/lib/lanes.lua stores it.
type Lane struct {
	Name string `msgpack:"-"`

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

// Fields are changes to a lane. False removes a field.
type Fields map[string]any

func configure(ctx context.Context, app *apps.App, kind Kind, name string, fields Fields) error {
	return configureIf(ctx, app, kind, name, fields, nil)
}

// configureIf fails with ErrNotFound or ErrChanged if exists is given, and is not so of a named lane.
func configureIf(ctx context.Context, app *apps.App, kind Kind, name string, fields Fields, exists *bool) error {
	defer app.MarkActive() // in case the notice is lost
	input := map[string]any{"kind": kind, "name": name, "fields": fields}
	if exists != nil {
		input["exists"] = *exists
	}
	return app.RunRejectable(ctx, configureLaneScript, input, queue.Reasons)
}

// Get returns one lane.
func Get(ctx context.Context, app *apps.App, kind Kind, name string) (*Lane, error) {
	packed, err := app.Do(ctx, "HGET", app.Key(kind.Hash()), name).Text()
	if err != nil {
		return nil, err
	}
	l := &Lane{Name: name}
	return l, redisx.Decode(packed, l)
}

// List returns every lane of a kind that can be read, ordered by name.
func List(ctx context.Context, app *apps.App, kind Kind) ([]*Lane, error) {
	packed, err := app.ReadHash(ctx, kind.Hash())
	if err != nil {
		return nil, err
	}
	all := make([]*Lane, 0, len(packed))
	for _, name := range slices.Sorted(maps.Keys(packed)) {
		if l := (&Lane{Name: name}); app.Readable(string(kind), name, packed[name], l) {
			all = append(all, l)
		}
	}
	return all, nil
}

// ForgetIdle drops a page of the flow-control keys and destinations that
// have been unused for idle, and reports whether there may be more.
func ForgetIdle(ctx context.Context, app *apps.App, idle time.Duration) (more bool, err error) {
	err = app.RunScript(ctx, forgetLanesScript, map[string]any{"idle": idle.Milliseconds(), "limit": redisx.ScriptLimit.Count}, &more)
	return more, err
}

// Delete cancels a lane's messages and removes it, if it exists.
func Delete(ctx context.Context, app *apps.App, kind Kind, name string, itsMessages message.Filter) error {
	l, err := Get(ctx, app, kind, name)
	if errors.Is(err, redisx.ErrNotFound) {
		return nil
	}
	if errors.Is(err, redisx.ErrDamaged) || (err == nil && l.Size > 0) {
		_, err = queue.CancelMatching(ctx, app, itsMessages)
	}
	if err != nil {
		return err
	}
	return configure(ctx, app, kind, name, Fields{"created": false, "paused": false})
}
