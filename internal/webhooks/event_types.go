package webhooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/redisx"
)

// eventTypesPerRead bounds one read of types without their schemas.
const eventTypesPerRead = 100

var swapEventTypeScript = redisx.Script{Name: "swap_event_type", Confirmed: true}

// EventTypeFilter says what a list of event types holds.
type EventTypeFilter struct {
	WithArchived, WithSchemas bool
}

// sees is false for a type whose feature flags hide it from a customer.
func (c Caller) sees(t *EventType) bool {
	isGranted := func(flag string) bool { return slices.Contains(c.Grant.FeatureFlags, flag) }
	return c.Grant == nil || len(t.FeatureFlags) == 0 || slices.ContainsFunc(t.FeatureFlags, isGranted)
}

// GetEventType returns an event type with its schemas, be it archived or not.
func GetEventType(ctx context.Context, caller Caller, name string) (*EventType, error) {
	if err := caller.require(toView); err != nil {
		return nil, err
	}
	t, err := readEventType(ctx, caller.App, name)
	if err == nil && !caller.sees(t) {
		t, err = nil, redisx.ErrNotFound
	}
	return t, apps.Missing(err, "event type", name)
}

// ListEventTypes returns event types by name.
func ListEventTypes(ctx context.Context, caller Caller, filter EventTypeFilter, paging Paging) (page Page[*EventType], err error) {
	if err := caller.require(toView); err != nil {
		return page, err
	}
	page, err = pageOf(paging, Ascending, func(t *EventType) string { return t.Name }, func(s span) ([]*EventType, error) {
		return findEventTypes(ctx, caller.App, s, func(t *EventType) bool { return caller.sees(t) && (filter.WithArchived || !t.Archived) })
	})
	if err != nil || !filter.WithSchemas {
		return page, err
	}
	for _, t := range page.Items {
		if whole, err := readEventType(ctx, caller.App, t.Name); err == nil {
			t.Schemas = whole.Schemas
		} else if !errors.Is(err, redisx.ErrNotFound) {
			return Page[*EventType]{}, err
		}
	}
	return page, nil
}

func findEventTypes(ctx context.Context, app *apps.App, s span, isWanted func(*EventType) bool) (found []*EventType, _ error) {
	names, err := app.Do(ctx, "HKEYS", app.Key("event-types")).Strings()
	if err != nil {
		return nil, err
	}
	names = within(span{s.after, s.isDescending, len(names)}, names, func(name string) string { return name })
	for some := range slices.Chunk(names, eventTypesPerRead) {
		types, err := readEventTypes(ctx, app, some)
		if err != nil {
			return nil, err
		}
		for _, name := range some {
			if t := types[name]; t != nil && isWanted(t) {
				if found = append(found, t); len(found) == s.count {
					return found, nil
				}
			}
		}
	}
	return found, nil
}

// CreateEventType adds an event type, or revives one that is archived.
func CreateEventType(ctx context.Context, caller Caller, name string, settings EventTypeSettings) (*EventType, error) {
	return caller.putEventType(ctx, name, func(t *EventType, exists bool) error {
		if exists && !t.Archived {
			return apps.Errorf(apps.Conflict, "there is an event type %s already", name)
		}
		t.EventTypeSettings = settings
		return nil
	})
}

// PutEventType replaces an event type, or creates it.
func PutEventType(ctx context.Context, caller Caller, name string, settings EventTypeSettings) (t *EventType, isNew bool, err error) {
	t, err = caller.putEventType(ctx, name, func(t *EventType, exists bool) error {
		t.EventTypeSettings, isNew = settings, !exists
		return nil
	})
	return t, isNew && err == nil, err
}

// UpdateEventType applies change, which may be called more than once.
func UpdateEventType(ctx context.Context, caller Caller, name string, change func(*EventTypeSettings) error) (*EventType, error) {
	return caller.putEventType(ctx, name, func(t *EventType, exists bool) error {
		if !exists {
			return &apps.NotFoundError{Kind: "event type", Name: name}
		}
		return change(&t.EventTypeSettings)
	})
}

func (c Caller) putEventType(ctx context.Context, name string, change func(t *EventType, exists bool) error) (_ *EventType, err error) {
	if err := c.require(toActAsApp); err != nil {
		return nil, err
	}
	defer c.Audit(ctx, "event-type.put", name, &err)
	return reviseEventType(ctx, c.App, name, true, func(t *EventType, exists bool) (*EventType, error) {
		if err := change(t, exists); err != nil {
			return nil, err
		}
		return t, t.check()
	})
}

// DeleteEventType archives an event type or, with expunge, removes it. Endpoints that
// subscribe to it go on doing so.
func DeleteEventType(ctx context.Context, caller Caller, name string, expunge bool) (err error) {
	if err := caller.require(toActAsApp); err != nil {
		return err
	}
	action := "event-type.archive"
	if expunge {
		action = "event-type.delete"
	}
	defer caller.Audit(ctx, action, name, &err)
	_, err = reviseEventType(ctx, caller.App, name, false, func(t *EventType, exists bool) (*EventType, error) {
		if !exists {
			return nil, &apps.NotFoundError{Kind: "event type", Name: name}
		} else if expunge {
			return nil, nil
		}
		t.Archived = true
		return t, nil
	})
	return err
}

// CheckEventType refuses what PutEventType would, and puts t in its stored form.
func CheckEventType(t *EventType) error {
	return t.check()
}

func (t *EventType) check() error {
	if len(t.FeatureFlags) == 0 {
		t.FeatureFlags = nil
	}
	if t.GroupName != "" {
		if err := uidWord.check("groupName", t.GroupName); err != nil {
			return err
		}
	}
	return cmp.Or(checkPathName("name", t.Name), checkDescription(t.Description),
		uidWord.checkList("featureFlags", &t.FeatureFlags, MaxFeatureFlags), checkSchemas(t.Schemas))
}

// storedEventType is the two values that an event type is kept as, which are empty if there is none.
type storedEventType struct {
	Type    string `msgpack:"type"`
	Schemas string `msgpack:"schemas"`
}

func (s storedEventType) size() int {
	return len(s.Type) + len(s.Schemas)
}

func (s storedEventType) decode(name string) (*EventType, error) {
	if s.Type == "" {
		return nil, redisx.ErrNotFound
	}
	t := &EventType{}
	if err := redisx.Decode(s.Type+s.Schemas, t, &t.Schemas); err != nil {
		return nil, fmt.Errorf("event type %s: %w", name, err)
	}
	return t, nil
}

func readStoredEventType(ctx context.Context, app *apps.App, name string) (s storedEventType, err error) {
	replies, err := app.Snapshot(ctx, redisx.Command{"HMGET", app.Key("event-types"), name}, redisx.Command{"HMGET", app.Key("event-schemas"), name})
	if err != nil {
		return s, err
	}
	for i, target := range []*string{&s.Type, &s.Schemas} {
		values, err := replies[i].Strings()
		if err != nil {
			return s, err
		}
		*target = values[0]
	}
	return s, nil
}

// readEventType returns an event type with its schemas, or redisx.ErrNotFound.
func readEventType(ctx context.Context, app *apps.App, name string) (*EventType, error) {
	stored, err := readStoredEventType(ctx, app, name)
	if err != nil {
		return nil, err
	}
	return stored.decode(name)
}

// readEventTypes returns those of names that exist and can be read, without their schemas.
func readEventTypes(ctx context.Context, app *apps.App, names []string) (map[string]*EventType, error) {
	command := redisx.Command{"HMGET", app.Key("event-types")}
	for _, name := range names {
		command = append(command, name)
	}
	values, err := app.Do(ctx, command...).Strings()
	types := map[string]*EventType{}
	for i, packed := range values {
		if t := new(EventType); packed != "" && app.Readable("event type", names[i], packed, t) {
			types[names[i]] = t
		}
	}
	return types, err
}

// reviseEventType stores what change returns, which is nil to delete the type. It starts
// afresh if someone else changes it meanwhile. One that is damaged exists, and is empty.
func reviseEventType(ctx context.Context, app *apps.App, name string, withinQuota bool, change func(t *EventType, exists bool) (*EventType, error)) (*EventType, error) {
	for {
		old, err := readStoredEventType(ctx, app, name)
		if err != nil {
			return nil, err
		}
		now, err := app.Now(ctx)
		if err != nil {
			return nil, err
		}
		t, err := old.decode(name)
		if err != nil {
			t = &EventType{Name: name, CreatedAt: now}
		}
		t.UpdatedAt = now
		if t, err = change(t, old.Type != ""); err != nil {
			return nil, err
		}
		if err := swapEventType(ctx, app, name, old, t, withinQuota); err == nil {
			return t, nil
		} else if !errors.Is(err, redisx.ErrChanged) {
			return nil, err
		}
	}
}

func swapEventType(ctx context.Context, app *apps.App, name string, old storedEventType, t *EventType, withinQuota bool) error {
	var next storedEventType
	if t != nil {
		next = storedEventType{redisx.Encode(t), redisx.Encode(t.Schemas)}
	}
	if withinQuota {
		done, err := admitGrowth(ctx, app, next.size()-old.size())
		if err != nil {
			return err
		}
		defer done()
	}
	reasons := redisx.Reasons{"too-many-event-types": fmt.Errorf("%w: an app may have %d event types, archived ones included", redisx.ErrLimit, MaxEventTypes)}
	return app.RunRejectable(ctx, swapEventTypeScript, map[string]any{"name": name, "old": old, "new": next, "limit": MaxEventTypes}, reasons)
}
