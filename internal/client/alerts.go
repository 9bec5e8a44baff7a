package client

import (
	"context"
	"encoding/json"
	"net/http"
)

const alertPath = "/v1/alerts/%s"

// AlertSpec is what is saved of an alert. An empty To keeps the stored one, and no Events means all.
type AlertSpec struct {
	To     string   `json:"to,omitempty"`
	Format string   `json:"format,omitempty"`
	Events []string `json:"events,omitempty"`
}

// Alert is a place to which notices of trouble go, with its URL masked.
type Alert struct {
	Name string
	AlertSpec

	// Raw is the alert as the API gave it.
	Raw json.RawMessage `json:"-"`
}

// UnmarshalJSON fills Raw too.
func (a *Alert) UnmarshalJSON(data []byte) error {
	type fields Alert
	return decodeKeeping(data, (*fields)(a), &a.Raw)
}

// Trouble is something that is firing.
type Trouble struct {
	Event, Summary string
	Count          int64
	Since          int64 // Unix milliseconds

	// Raw is the trouble as the API gave it.
	Raw json.RawMessage `json:"-"`
}

// UnmarshalJSON fills Raw too.
func (t *Trouble) UnmarshalJSON(data []byte) error {
	type fields Trouble
	return decodeKeeping(data, (*fields)(t), &t.Raw)
}

// AlertTest is how a test notice went.
type AlertTest struct {
	Delivered bool   `json:"delivered"`
	Status    int    `json:"status,omitempty"`
	Failure   string `json:"error,omitempty"`
}

// Alerts returns every alert, by name.
func (c *Client) Alerts(ctx context.Context) ([]Alert, error) {
	var list struct{ Alerts []Alert }
	err := c.call(ctx, http.MethodGet, "/v1/alerts", nil, &list)
	return list.Alerts, err
}

// Alert returns one alert.
func (c *Client) Alert(ctx context.Context, name string) (alert Alert, err error) {
	err = c.callNamed(ctx, http.MethodGet, alertPath, name, nil, &alert)
	return alert, err
}

// PutAlert creates an alert or replaces it.
func (c *Client) PutAlert(ctx context.Context, name string, spec AlertSpec) (alert Alert, err error) {
	err = c.callNamed(ctx, http.MethodPut, alertPath, name, spec, &alert)
	return alert, err
}

// DeleteAlert removes an alert, if it exists.
func (c *Client) DeleteAlert(ctx context.Context, name string) error {
	return c.callNamed(ctx, http.MethodDelete, alertPath, name, nil, nil)
}

// TestAlert sends an alert one notice, and waits for the answer.
func (c *Client) TestAlert(ctx context.Context, name string) (result AlertTest, err error) {
	err = c.callNamed(ctx, http.MethodPost, alertPath+"/test", name, nil, &result)
	return result, err
}

// Troubles returns what is firing.
func (c *Client) Troubles(ctx context.Context) ([]Trouble, error) {
	var list struct{ Troubles []Trouble }
	err := c.call(ctx, http.MethodGet, "/v1/troubles", nil, &list)
	return list.Troubles, err
}
