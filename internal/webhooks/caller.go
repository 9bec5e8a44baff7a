package webhooks

import (
	"context"
	"fmt"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/redisx"
)

// Caller is the app itself, or one of its customers in the portal.
type Caller struct {
	*apps.Caller
	// Grant is nil unless the caller is a customer.
	Grant *Grant
}

// Grant is what a portal token allows.
type Grant struct {
	// Customer is an id.
	Customer     string
	Capabilities Capability
	FeatureFlags []string
}

// Capability is a set of things that a customer may do in the portal.
type Capability uint8

// The capabilities.
const (
	ViewBase Capability = 1 << iota
	ViewEndpointSecret
	ManageEndpointSecret
	ManageEndpoint
	CreateAttempts

	AllCapabilities = ViewBase | ViewEndpointSecret | ManageEndpointSecret | ManageEndpoint | CreateAttempts
)

// CapabilityNames spells each capability.
var CapabilityNames = map[Capability]string{
	ViewBase: "ViewBase", ViewEndpointSecret: "ViewEndpointSecret", ManageEndpointSecret: "ManageEndpointSecret",
	ManageEndpoint: "ManageEndpoint", CreateAttempts: "CreateAttempts",
}

// need is what an operation asks of its caller: one of scopes from the app, or the
// capability from a customer. With no capability, it is for the app alone.
type need struct {
	scopes     auth.Scope
	capability Capability
}

var (
	toView           = need{auth.Webhooks | auth.Read, ViewBase}
	toViewSecret     = need{auth.Webhooks, ViewEndpointSecret}
	toManageSecret   = need{auth.Webhooks, ManageEndpointSecret}
	toManageEndpoint = need{auth.Webhooks, ManageEndpoint}
	toCreateAttempts = need{auth.Webhooks, CreateAttempts}
	toViewAsApp      = need{scopes: auth.Webhooks | auth.Read}
	toActAsApp       = need{scopes: auth.Webhooks}
)

// about keeps the operational endpoints for the app alone.
func (n need) about(customer string) need {
	if customer == Operator {
		n.capability = 0
	}
	return n
}

func (c Caller) require(n need) error {
	switch {
	case c.Grant == nil:
		return c.Require(n.scopes)
	case n.capability == 0:
		return apps.Errorf(apps.Forbidden, "a portal token may not do this")
	case c.Grant.Capabilities&n.capability == 0:
		return apps.Errorf(apps.Forbidden, "this portal token lacks the %s capability", CapabilityNames[n.capability])
	}
	return nil
}

// customer checks the caller's right, and finds a customer by its id or uid.
func (c Caller) customer(ctx context.Context, ref string, n need) (*Customer, error) {
	if err := c.require(n.about(ref)); err != nil {
		return nil, err
	}
	customer, err := readCustomer(ctx, c.App, ref)
	if err == nil && !c.reaches(customer) {
		return nil, missingCustomer(redisx.ErrNotFound, ref)
	}
	return customer, missingCustomer(err, ref)
}

// endpoints is customer, with its endpoints, oldest first.
func (c Caller) endpoints(ctx context.Context, ref string, n need) (*Customer, []*Endpoint, error) {
	if err := c.require(n.about(ref)); err != nil {
		return nil, nil, err
	}
	customer, endpoints, err := readEndpoints(ctx, c.App, ref)
	if err == nil && !c.reaches(customer) {
		return nil, nil, missingCustomer(redisx.ErrNotFound, ref)
	}
	return customer, endpoints, missingCustomer(err, ref)
}

// endpoint is customer, with one of its endpoints, by id or uid. Nothing in it is hidden.
func (c Caller) endpoint(ctx context.Context, customerRef, ref string, n need) (*Customer, *Endpoint, error) {
	customer, endpoints, err := c.endpoints(ctx, customerRef, n)
	if err != nil {
		return nil, nil, err
	}
	endpoint, err := findEndpoint(endpoints, ref)
	return customer, endpoint, err
}

func (c Caller) reaches(customer *Customer) bool {
	return c.Grant == nil || c.Grant.Customer == customer.ID
}

func missingCustomer(err error, ref string) error {
	return apps.Missing(err, "customer", ref)
}

// Invalid is an operation's refusal of one value. It is also an apps.Error.
type Invalid struct {
	// Field is spelt as the API spells it, such as "eventTypes".
	Field   string
	Problem string
}

func (e Invalid) Error() string { return e.Unwrap().Error() }

func (e Invalid) Unwrap() error {
	return &apps.Error{Kind: apps.Invalid, Field: e.Field, Reason: e.Problem}
}

func invalidf(field, format string, args ...any) error {
	return Invalid{field, fmt.Sprintf(format, args...)}
}
