package webhooks

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/redisx/batch"
)

var readCustomersScript = redisx.Script{Name: "read_customers"}

// customerRead asks for a customer by ID or UID, with All its endpoints, one, or none.
type customerRead struct {
	ID       string `msgpack:"id,omitempty"`
	UID      string `msgpack:"uid,omitempty"`
	All      bool   `msgpack:"all,omitempty"`
	Endpoint string `msgpack:"endpoint,omitempty"`
}

// storedCustomer is the answer to a customerRead. What it points to is shared by
// those who asked together, and must not be changed.
type storedCustomer struct {
	customer  *Customer
	endpoints []*Endpoint
	err       error
}

var customerReads = apps.Local[*batch.Group[customerRead, storedCustomer]]{
	New: func(app *apps.App) *batch.Group[customerRead, storedCustomer] {
		return batch.NewGroup(redisx.ScriptLimit, 0, func(reads []customerRead) ([]storedCustomer, error) {
			ctx, cancel := context.WithTimeout(context.Background(), redisx.CallTimeout)
			defer cancel()
			return readCustomers(ctx, app, reads)
		})
	},
}

// readCustomers answers each of reads, and asks only once for those that are alike.
func readCustomers(ctx context.Context, app *apps.App, reads []customerRead) ([]storedCustomer, error) {
	var unread []customerRead
	found := make(map[customerRead]storedCustomer)
	for _, read := range reads {
		if _, isKnown := found[read]; !isKnown {
			found[read], unread = storedCustomer{}, append(unread, read)
		}
	}
	for len(unread) > 0 {
		var rows [][]string
		input := map[string]any{"reads": unread[:min(len(unread), redisx.ScriptLimit.Count)], "max_bytes": redisx.ScriptLimit.Bytes}
		if err := app.RunScript(ctx, readCustomersScript, input, &rows); err != nil {
			return nil, err
		}
		for i, row := range rows {
			found[unread[i]] = decodeCustomer(unread[i], row)
		}
		unread = unread[len(rows):]
	}
	results := make([]storedCustomer, len(reads))
	for i, read := range reads {
		results[i] = found[read]
	}
	return results, nil
}

func decodeCustomer(read customerRead, row []string) storedCustomer {
	if len(row) == 0 && read.ID == Operator {
		return storedCustomer{customer: &Customer{ID: Operator}}
	} else if len(row) == 0 {
		return storedCustomer{err: redisx.ErrNotFound}
	}
	c := &Customer{}
	var version int64
	var ids []string
	if err := redisx.Decode(row[0], &version, &ids, nil, c); err != nil {
		return storedCustomer{err: fmt.Errorf("customer %s: %w", read.ID+read.UID, err)}
	}
	c.version, c.EndpointIDs = version, ids
	stored := storedCustomer{customer: c}
	for pair := range slices.Chunk(row[1:], 2) {
		e := &Endpoint{}
		if err := redisx.Decode(pair[0]+pair[1], e, &e.Health); err != nil {
			return storedCustomer{err: fmt.Errorf("an endpoint of customer %s: %w", c.ID, err)}
		}
		e.Disabled = e.Health.DisabledBy != ""
		stored.endpoints = append(stored.endpoints, e)
	}
	return stored
}

func readBatched(ctx context.Context, app *apps.App, ref string, read customerRead) storedCustomer {
	switch {
	case ref == "" || len(ref) > MaxUIDLength:
		return storedCustomer{err: redisx.ErrNotFound}
	case ref == Operator || strings.HasPrefix(ref, customerPrefix):
		read.ID = ref
	default:
		read.UID = ref
	}
	stored, err := customerReads.Of(app).Do(ctx, read, batch.Size{Count: 1})
	if err != nil {
		stored.err = redisx.TimeoutAsOutage(err)
	}
	return stored
}

// readCustomer finds a customer by its id or uid. Like the readers below, it fails
// with redisx.ErrNotFound, and its results must not be changed.
func readCustomer(ctx context.Context, app *apps.App, ref string) (*Customer, error) {
	stored := readBatched(ctx, app, ref, customerRead{})
	return stored.customer, stored.err
}

// readEndpoints is readCustomer with the endpoints, oldest first, disabled ones included.
func readEndpoints(ctx context.Context, app *apps.App, ref string) (*Customer, []*Endpoint, error) {
	stored := readBatched(ctx, app, ref, customerRead{All: true})
	return stored.customer, stored.endpoints, stored.err
}

// readEndpoint is readCustomer with the endpoint that has an id.
func readEndpoint(ctx context.Context, app *apps.App, customer, id string) (*Customer, *Endpoint, error) {
	stored := readBatched(ctx, app, customer, customerRead{Endpoint: id})
	if stored.err != nil {
		return nil, nil, stored.err
	} else if len(stored.endpoints) == 0 {
		return nil, nil, redisx.ErrNotFound
	}
	return stored.customer, stored.endpoints[0], nil
}
