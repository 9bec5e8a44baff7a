package webhooks

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/redisx"
)

// CustomerItem is a customer in an export.
type CustomerItem struct {
	Customer  *Customer      `msgpack:"customer"`
	Endpoints []EndpointItem `msgpack:"endpoints,omitempty"`
}

// EndpointItem is an endpoint in an export, with its secrets.
type EndpointItem struct {
	Endpoint *Endpoint `msgpack:"endpoint"`
	Health   Health    `msgpack:"health"`
}

// EventTypeItem is an event type in an export.
type EventTypeItem struct {
	Type    *EventType                 `msgpack:"type"`
	Schemas map[string]json.RawMessage `msgpack:"schemas,omitempty"`
}

// ExportCustomers passes on every customer. The Operator comes first if the app has ever
// had one, so that a duepost that knows of none refuses the file even if only their webhooks are left.
func ExportCustomers(ctx context.Context, app *apps.App, emit func(*CustomerItem) error) error {
	if had, err := app.Do(ctx, "HEXISTS", app.Key("meta"), "had_customers").Int(); err != nil || had == 0 {
		return err
	}
	// The hash is scanned, not the index, in which a customer moves as its endpoints change.
	emitted := map[string]bool{}
	emitAll := func(ids []string) error {
		var reads []customerRead
		for _, id := range ids {
			if !emitted[id] {
				emitted[id], reads = true, append(reads, customerRead{ID: id, All: true})
			}
		}
		found, err := readCustomers(ctx, app, reads)
		for i := 0; err == nil && i < len(found); i++ {
			if found[i].err == nil {
				err = emit(itemOf(found[i]))
			}
			app.ReportDamage(found[i].err)
		}
		return err
	}
	if err := emitAll([]string{Operator}); err != nil {
		return err
	}
	return redisx.Scan(func(cursor string) redisx.Reply {
		return app.Do(ctx, "HSCAN", app.Key("customers"), cursor, "COUNT", redisx.ScriptLimit.Count)
	}, func(page []string) error {
		var ids []string
		for pair := range slices.Chunk(page, 2) {
			ids = append(ids, pair[0])
		}
		return emitAll(ids)
	})
}

func itemOf(stored storedCustomer) *CustomerItem {
	item := &CustomerItem{Customer: stored.customer}
	for _, e := range stored.endpoints {
		item.Endpoints = append(item.Endpoints, EndpointItem{e, e.Health})
	}
	return item
}

// CustomerImporter stores customers, many to a script. Each replaces the one with its
// id, and keeps those of that one's endpoints that the export does not have.
type CustomerImporter struct {
	App     *apps.App
	pending []customerState
	bytes   int
}

// Add stores a customer, by the next Flush at the latest.
func (i *CustomerImporter) Add(ctx context.Context, item *CustomerItem) error {
	state := customerState{customer: item.Customer}
	for _, e := range item.Endpoints {
		e.Endpoint.Health, e.Endpoint.Disabled = e.Health, e.Health.DisabledBy != ""
		state.endpoints = append(state.endpoints, e.Endpoint)
	}
	i.pending, i.bytes = append(i.pending, state), i.bytes+state.size()
	if len(i.pending) < redisx.ScriptLimit.Count && i.bytes < redisx.ScriptLimit.Bytes {
		return nil
	}
	return i.Flush(ctx)
}

// Flush stores what has been added.
func (i *CustomerImporter) Flush(ctx context.Context) error {
	for len(i.pending) > 0 {
		if err := i.store(ctx); err == nil {
			i.pending, i.bytes = nil, 0
		} else if errors.Is(err, errUIDTaken) {
			return errors.New("a customer in the export has the uid of another customer in the app: delete that one, or change its uid")
		} else if !errors.Is(err, redisx.ErrChanged) {
			return err
		}
	}
	return nil
}

func (i *CustomerImporter) store(ctx context.Context) error {
	reads := make([]customerRead, len(i.pending))
	for n, state := range i.pending {
		reads[n] = customerRead{ID: state.customer.ID, All: true}
	}
	found, err := readCustomers(ctx, i.App, reads)
	if err != nil {
		return err
	}
	swaps := make([]customerSwap, len(found))
	for n, old := range found {
		if old.err != nil && !errors.Is(old.err, redisx.ErrNotFound) {
			return old.err
		}
		r := revision{before: customerState{old.customer, old.endpoints}, after: i.pending[n].clone(), isRestore: true}
		if err := r.keepOtherEndpoints(); err != nil {
			return err
		}
		swaps[n] = r.swap()
	}
	return i.App.RunRejectable(ctx, swapCustomersScript, map[string]any{"swaps": swaps, "limit": math.MaxInt32}, swapReasons)
}

func (r *revision) keepOtherEndpoints() error {
	for _, old := range r.before.endpoints {
		if same, _ := findEndpoint(r.after.endpoints, old.ID); same != nil {
			continue
		} else if rival, _ := findEndpoint(r.after.endpoints, old.UID); rival != nil {
			return fmt.Errorf("the export's endpoint %s has the uid of the app's endpoint %s: delete that one, or change its uid", rival.ID, old.ID)
		}
		r.after.endpoints = append(r.after.endpoints, old)
	}
	return nil
}

// ExportEventTypes passes on every event type.
func ExportEventTypes(ctx context.Context, app *apps.App, emit func(*EventTypeItem) error) error {
	names, err := app.Do(ctx, "HKEYS", app.Key("event-types")).Strings()
	slices.Sort(names)
	for i := 0; err == nil && i < len(names); i++ {
		var t *EventType
		if t, err = readEventType(ctx, app, names[i]); err == nil {
			err = emit(&EventTypeItem{t, t.Schemas})
		} else if errors.Is(err, redisx.ErrNotFound) || errors.Is(err, redisx.ErrDamaged) {
			app.ReportDamage(err)
			err = nil
		}
	}
	return err
}

// ImportEventType stores an event type, in place of any with its name.
func ImportEventType(ctx context.Context, app *apps.App, item *EventTypeItem) error {
	item.Type.Schemas = item.Schemas
	_, err := reviseEventType(ctx, app, item.Type.Name, false, func(*EventType, bool) (*EventType, error) { return item.Type, nil })
	return err
}
