package webhooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

var swapCustomersScript = redisx.Script{Name: "swap_customers", Confirmed: true}

var swapReasons = redisx.Reasons{
	"uid-taken":          errUIDTaken,
	"too-many-customers": fmt.Errorf("%w: an app may have %d customers", redisx.ErrLimit, MaxCustomers),
}

// The bytes that Redis spends on a customer and an endpoint, beyond their own.
const (
	customerOverhead = 600
	endpointOverhead = 300
)

// customerState is a customer with its endpoints, or nothing.
type customerState struct {
	customer  *Customer
	endpoints []*Endpoint
}

func (s customerState) clone() customerState {
	copied := customerState{customer: s.customer.clone()}
	for _, e := range s.endpoints {
		copied.endpoints = append(copied.endpoints, e.clone())
	}
	return copied
}

func (c *Customer) clone() *Customer {
	copied := *c
	copied.Metadata, copied.EndpointIDs = maps.Clone(c.Metadata), slices.Clone(c.EndpointIDs)
	return &copied
}

func (e *Endpoint) clone() *Endpoint {
	copied := *e
	copied.EventTypes, copied.Channels, copied.OldSecrets = slices.Clone(e.EventTypes), slices.Clone(e.Channels), slices.Clone(e.OldSecrets)
	copied.Metadata, copied.Headers = maps.Clone(e.Metadata), maps.Clone(e.Headers)
	return &copied
}

// size is what the state counts for against the app's quota.
func (s customerState) size() int {
	if s.customer == nil {
		return 0
	}
	size := customerOverhead + len(redisx.Encode(s.customer))
	for _, e := range s.endpoints {
		size += endpointOverhead + len(redisx.Encode(e))
	}
	return size
}

// revision is one change to a customer and its endpoints. It is stored, with the
// operational webhooks that it raises, only if the customer is still as before.
type revision struct {
	before, after customerState
	now           time.Time
	// action and target make its audit entry, if action is set.
	action, target string
	// isRestore takes the endpoints' health as it is given.
	isRestore bool
	// isUrgent stores it even if the app is out of room.
	isUrgent bool
}

// revise has change edit a copy of a customer, and starts afresh if someone else changes it meanwhile.
func (c Caller) revise(ctx context.Context, ref string, n need, change func(*revision) error) error {
	for {
		customer, endpoints, err := c.endpoints(ctx, ref, n)
		if err != nil {
			return err
		}
		before := customerState{customer, endpoints}
		r := &revision{before: before, after: before.clone()}
		if r.now, err = c.App.Now(ctx); err != nil {
			return err
		} else if err := change(r); err != nil {
			return err
		}
		if err = r.commit(ctx, c.App); errors.Is(err, redisx.ErrChanged) {
			continue
		} else if r.action != "" {
			c.Audit(ctx, r.action, r.target, &err)
		}
		return err
	}
}

func (r *revision) commit(ctx context.Context, app *apps.App) (err error) {
	swap := r.swap()
	growth := swap.Size - r.before.size()
	if r.isUrgent {
		growth = 0
	}
	done, err := admitGrowth(ctx, app, growth)
	if err != nil {
		return err
	}
	defer done()
	if swap.Drafts, err = r.announcements(ctx, app); err != nil {
		return err
	}
	return app.RunRejectable(ctx, swapCustomersScript, map[string]any{"swaps": []customerSwap{swap}, "limit": MaxCustomers}, swapReasons)
}

func admitGrowth(ctx context.Context, app *apps.App, bytes int) (done func(), err error) {
	if bytes <= 0 {
		return func() {}, nil
	} else if err := app.StoreBlocked(); err != nil {
		return nil, err
	}
	return app.AdmitBytes(ctx, bytes, func() int64 { return 0 })
}

// customerSwap is a revision as lua/swap_customers.lua takes it.
type customerSwap struct {
	ID      string `msgpack:"id"`
	Version int64  `msgpack:"version"`
	OldUID  string `msgpack:"old_uid,omitempty"`
	// Packed is empty to delete the customer.
	Packed    string               `msgpack:"packed,omitempty"`
	UID       string               `msgpack:"uid,omitempty"`
	Rate      int                  `msgpack:"rate"`
	Size      int                  `msgpack:"size"`
	Entries   []string             `msgpack:"entries,omitempty"`
	Endpoints []string             `msgpack:"endpoints,omitempty"`
	Put       []endpointSwap       `msgpack:"put,omitempty"`
	Remove    []string             `msgpack:"remove,omitempty"`
	Drafts    []queue.EncodedDraft `msgpack:"drafts,omitempty"`
	Erasure   *dueErasure          `msgpack:"erasure,omitempty"`
}

type endpointSwap struct {
	ID         string  `msgpack:"id"`
	Packed     string  `msgpack:"packed"`
	Rate       int     `msgpack:"rate"`
	IsDisabled bool    `msgpack:"disabled"`
	HasNewURL  bool    `msgpack:"new_url"`
	Health     *Health `msgpack:"health,omitempty"`
}

func (r *revision) swap() customerSwap {
	s := customerSwap{ID: cmp.Or(r.after.customer, r.before.customer).ID, Size: r.after.size()}
	if old := r.before.customer; old != nil {
		s.Version, s.OldUID = old.version, old.UID
	}
	if c := r.after.customer; c != nil {
		s.Packed, s.UID, s.Rate, s.Entries = redisx.Encode(c), c.UID, c.ThrottleRate, c.indexEntries()
	} else {
		s.Erasure = erasureAfter(s.ID, r.now, time.Minute)
	}
	for _, e := range r.after.endpoints {
		s.Endpoints = append(s.Endpoints, e.ID)
	}
	for old, e := range r.changedEndpoints {
		if e == nil {
			s.Remove = append(s.Remove, old.ID)
			continue
		}
		put := endpointSwap{ID: e.ID, Packed: redisx.Encode(e), Rate: e.ThrottleRate, IsDisabled: e.Disabled, HasNewURL: old != nil && old.URL != e.URL}
		if r.isRestore {
			put.Health = &e.Health
		}
		s.Put = append(s.Put, put)
	}
	return s
}

// changedEndpoints yields each as it was and as it is to be, one of which may be nil.
func (r *revision) changedEndpoints(yield func(old, e *Endpoint) bool) {
	for _, e := range r.after.endpoints {
		if old, _ := findEndpoint(r.before.endpoints, e.ID); !reflect.DeepEqual(old, e) && !yield(old, e) {
			return
		}
	}
	for _, old := range r.before.endpoints {
		if e, _ := findEndpoint(r.after.endpoints, old.ID); e == nil && !yield(old, nil) {
			return
		}
	}
}

// endpointChange is the data of an operational webhook about a change to an endpoint.
type endpointChange struct {
	CustomerID   string    `json:"appId"`
	CustomerUID  string    `json:"appUid,omitempty"`
	EndpointID   string    `json:"endpointId"`
	EndpointUID  string    `json:"endpointUid,omitempty"`
	Trigger      Trigger   `json:"trigger,omitempty"`
	FailingSince time.Time `json:"failSince,omitzero"`
}

// announcements returns the operational webhooks that the revision raises.
func (r *revision) announcements(ctx context.Context, app *apps.App) (all []queue.EncodedDraft, _ error) {
	customer := r.after.customer
	if customer == nil || customer.ID == Operator {
		return nil, nil
	}
	for old, e := range r.changedEndpoints {
		for _, eventType := range eventsOfChange(old, e) {
			data := endpointChange{CustomerID: customer.ID, CustomerUID: customer.UID, EndpointID: cmp.Or(e, old).ID, EndpointUID: cmp.Or(e, old).UID}
			if eventType == "endpoint.disabled" {
				data.Trigger = DisabledByHand
			}
			drafts, _, err := operationalDrafts(ctx, app, eventType, data)
			if err != nil {
				return nil, err
			}
			all = append(all, drafts...)
		}
	}
	return all, nil
}

func eventsOfChange(old, e *Endpoint) []string {
	switch {
	case old == nil:
		return []string{"endpoint.created"}
	case e == nil:
		return []string{"endpoint.deleted"}
	case e.Disabled && !old.Disabled:
		return []string{"endpoint.updated", "endpoint.disabled"}
	case old.Disabled && !e.Disabled:
		return []string{"endpoint.updated", "endpoint.enabled"}
	}
	return []string{"endpoint.updated"}
}
