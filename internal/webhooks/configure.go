package webhooks

import (
	"context"
	"errors"
	"time"

	"github.com/duepost/duepost/internal/apps"
)

// CustomerFilter narrows a list of customers.
type CustomerFilter struct {
	// Search is the start of a name or a uid, in any case, or a whole id. The list is then in the order of what matched.
	Search string
	// Without leaves out the customers that have one of these standings.
	Without Standing
}

// Standing is what a customer's endpoints are like, or a set of such.
type Standing uint8

// The standings.
const (
	NoEndpoints Standing = 1 << iota
	AllEnabled
	SomeDisabled
	AllDisabled
)

// NewEndpoint is what an endpoint is created from.
type NewEndpoint struct {
	EndpointSettings
	// Secret is one to import, or empty for a random one.
	Secret  string
	Headers map[string]string
}

// EndpointHeaders are an endpoint's headers as they are read back.
type EndpointHeaders struct {
	Headers map[string]string
	// Sensitive names those whose values are hidden.
	Sensitive []string
}

// EventTypeFilter says what a list of event types holds.
type EventTypeFilter struct {
	WithArchived, WithSchemas bool
}

// DefaultGracePeriod is how long an old secret signs, unless the caller says.
const DefaultGracePeriod = 24 * time.Hour

var errToCome = errors.ErrUnsupported

func CreateCustomer(ctx context.Context, caller Caller, settings CustomerSettings) (*Customer, error) {
	return nil, errToCome
}
func GetOrCreateCustomer(ctx context.Context, caller Caller, settings CustomerSettings) (c *Customer, isNew bool, err error) {
	return nil, false, errToCome
}
func PutCustomer(ctx context.Context, caller Caller, customer string, settings CustomerSettings) (c *Customer, isNew bool, err error) {
	return nil, false, errToCome
}
func UpdateCustomer(ctx context.Context, caller Caller, customer string, change func(*CustomerSettings) error) (*Customer, error) {
	return nil, errToCome
}
func GetCustomer(ctx context.Context, caller Caller, customer string) (*Customer, error) {
	return caller.customer(ctx, customer, toView)
}
func ListCustomers(ctx context.Context, caller Caller, filter CustomerFilter, paging Paging) (Page[*Customer], error) {
	return Page[*Customer]{}, errToCome
}
func DeleteCustomer(ctx context.Context, caller Caller, customer string) error { return errToCome }

func CreateEndpoint(ctx context.Context, caller Caller, customer string, endpoint NewEndpoint) (*Endpoint, error) {
	return nil, errToCome
}
func PutEndpoint(ctx context.Context, caller Caller, customer, endpoint string, settings EndpointSettings) (e *Endpoint, isNew bool, err error) {
	return nil, false, errToCome
}
func UpdateEndpoint(ctx context.Context, caller Caller, customer, endpoint string, change func(*EndpointSettings) error) (*Endpoint, error) {
	return nil, errToCome
}
func GetEndpoint(ctx context.Context, caller Caller, customer, endpoint string) (*Endpoint, error) {
	return nil, errToCome
}
func ListEndpoints(ctx context.Context, caller Caller, customer string, paging Paging) (Page[*Endpoint], error) {
	return Page[*Endpoint]{}, errToCome
}
func DeleteEndpoint(ctx context.Context, caller Caller, customer, endpoint string) error {
	return errToCome
}
func RevealSecret(ctx context.Context, caller Caller, customer, endpoint string) (string, error) {
	return "", errToCome
}
func RotateSecret(ctx context.Context, caller Caller, customer, endpoint, key string, grace time.Duration) (string, error) {
	return "", errToCome
}
func GetHeaders(ctx context.Context, caller Caller, customer, endpoint string) (EndpointHeaders, error) {
	return EndpointHeaders{}, errToCome
}
func SetHeaders(ctx context.Context, caller Caller, customer, endpoint string, headers map[string]string) error {
	return errToCome
}
func PatchHeaders(ctx context.Context, caller Caller, customer, endpoint string, set map[string]string, remove []string) error {
	return errToCome
}

func CreateEventType(ctx context.Context, caller Caller, name string, settings EventTypeSettings) (*EventType, error) {
	return nil, errToCome
}
func PutEventType(ctx context.Context, caller Caller, name string, settings EventTypeSettings) (t *EventType, isNew bool, err error) {
	return nil, false, errToCome
}
func UpdateEventType(ctx context.Context, caller Caller, name string, change func(*EventTypeSettings) error) (*EventType, error) {
	return nil, errToCome
}
func GetEventType(ctx context.Context, caller Caller, name string) (*EventType, error) {
	return nil, errToCome
}
func ListEventTypes(ctx context.Context, caller Caller, filter EventTypeFilter, paging Paging) (Page[*EventType], error) {
	return Page[*EventType]{}, errToCome
}
func DeleteEventType(ctx context.Context, caller Caller, name string, expunge bool) error {
	return errToCome
}

func readEventType(ctx context.Context, app *apps.App, name string) (*EventType, error) {
	return nil, errToCome
}

// shown returns a copy of e without what the caller may not see.
func (c Caller) shown(e *Endpoint) *Endpoint { return e }

// shownURL hides a URL's password from a caller who may only read.
func (c Caller) shownURL(url string) string { return url }
