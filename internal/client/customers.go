package client

import (
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Customer is someone to whom the app sends webhooks.
type Customer struct {
	ID, UID, Name string
	CreatedAt     time.Time
	Raw           json.RawMessage `json:"-"`
}

// UnmarshalJSON keeps the server's own text in Raw.
func (c *Customer) UnmarshalJSON(data []byte) error {
	type fields Customer
	return decodeKeeping(data, (*fields)(c), &c.Raw)
}

// NewCustomer is what a customer is created from.
type NewCustomer struct {
	Name string `json:"name"`
	UID  string `json:"uid,omitempty"`
}

// PortalAccess says what a link to the portal allows.
type PortalAccess struct {
	ExpirySeconds int64 `json:"expiry,omitempty"`
	ReadOnly      bool  `json:"readOnly,omitempty"`
}

// PortalLink opens one customer's portal.
type PortalLink struct {
	URL   string `json:"url"`
	Token string `json:"token"`
}

// NewWebhook is an event for a customer.
type NewWebhook struct {
	EventType string   `json:"eventType"`
	EventID   string   `json:"eventId,omitempty"`
	Channels  []string `json:"channels,omitempty"`
	Payload   []byte   `json:"-"`
}

// svixPath joins segments, some of which a user gave, into a path of Svix's API.
func svixPath(segments ...string) (string, error) {
	if slices.Contains(segments, "") {
		return "", invalid("an id is empty")
	}
	var path strings.Builder
	for _, segment := range segments {
		path.WriteString("/" + url.PathEscape(segment))
	}
	return "/api/v1" + path.String(), nil
}

// callSvix is call for a path of Svix's API.
func (c *Client) callSvix(ctx context.Context, method string, input, output any, segments ...string) error {
	path, err := svixPath(segments...)
	if err != nil {
		return err
	}
	return c.call(ctx, method, path, input, output)
}

// svixPages is pages for a list of Svix's API.
func svixPages[T any](ctx context.Context, c *Client, segments ...string) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		path, err := svixPath(segments...)
		for query := (url.Values{"limit": {"250"}}); err == nil; {
			var page struct {
				Data     []T
				Iterator string
				Done     bool
			}
			if err = c.call(ctx, http.MethodGet, path+"?"+query.Encode(), nil, &page); err != nil {
				break
			}
			for _, item := range page.Data {
				if !yield(item, nil) {
					return
				}
			}
			if page.Done || page.Iterator == "" {
				return
			}
			query.Set("iterator", page.Iterator)
		}
		yield(*new(T), err)
	}
}

// CreateCustomer creates a customer.
func (c *Client) CreateCustomer(ctx context.Context, wanted NewCustomer) (customer Customer, err error) {
	err = c.callSvix(ctx, http.MethodPost, wanted, &customer, "app")
	return customer, err
}

// Customer finds a customer by its id or uid.
func (c *Client) Customer(ctx context.Context, ref string) (customer Customer, err error) {
	err = c.callSvix(ctx, http.MethodGet, nil, &customer, "app", ref)
	return customer, err
}

// Customers yields every customer, oldest first.
func (c *Client) Customers(ctx context.Context) iter.Seq2[Customer, error] {
	return svixPages[Customer](ctx, c, "app")
}

// DeleteCustomer deletes a customer and its endpoints.
func (c *Client) DeleteCustomer(ctx context.Context, customer string) error {
	return c.callSvix(ctx, http.MethodDelete, nil, nil, "app", customer)
}

// OpenPortal makes a link to a customer's portal.
func (c *Client) OpenPortal(ctx context.Context, customer string, access PortalAccess) (link PortalLink, err error) {
	err = c.callSvix(ctx, http.MethodPost, access, &link, "auth", "app-portal-access", customer)
	return link, err
}

// SendWebhook sends an event to a customer's endpoints, and returns its id.
func (c *Client) SendWebhook(ctx context.Context, customer string, w NewWebhook) (string, error) {
	if !json.Valid(w.Payload) {
		return "", invalid("the payload must be a JSON object")
	}
	path, err := svixPath("app", customer, "msg")
	if err != nil {
		return "", err
	}
	fields, err := json.Marshal(w)
	if err != nil {
		return "", err
	}
	// Marshal would respell the payload, which is delivered as it is written.
	body := slices.Concat([]byte(`{"payload":`), w.Payload, []byte(","), fields[1:])
	var sent struct{ ID string }
	err = c.do(ctx, request{http.MethodPost, path + "?with_content=false", http.Header{"Content-Type": {"application/json"}}, body}, &sent)
	return sent.ID, err
}
