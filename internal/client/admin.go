package client

import (
	"context"
	"encoding/json"
	"iter"
	"net/http"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/message"
)

const appsPath = "/v1/admin/apps"

// App is one of the operator's teams or services.
type App struct {
	Name            string
	State           string
	CreatedAt       int64
	FromEnvironment bool
	Quotas          Quotas
	// Usage is nil if the server cannot read it.
	Usage *struct {
		MessagesPerSecond float64
		StoreBytes        int64
	}

	// Raw is the app as the API gave it.
	Raw json.RawMessage `json:"-"`
}

// UnmarshalJSON fills Raw too.
func (a *App) UnmarshalJSON(data []byte) error {
	type fields App
	return decodeKeeping(data, (*fields)(a), &a.Raw)
}

// Quotas limit an app. In a request, nil leaves one as it is and 0 removes it.
type Quotas struct {
	MessagesPerSecond *int64 `json:"messagesPerSecond,omitempty"`
	StoreBytes        *int64 `json:"storeBytes,omitempty"`
	VectorBytes       *int64 `json:"vectorBytes,omitempty"`
}

// AppChanges leave alone whatever is nil.
type AppChanges struct {
	Quotas    Quotas `json:"quotas,omitzero"`
	Suspended *bool  `json:"suspended,omitempty"`
}

// Token is one of an app's tokens.
type Token struct {
	ID, Name                         string
	Scopes                           []string
	CreatedAt, ExpiresAt, LastUsedAt int64
	FromEnvironment                  bool
	// Secret is only in the answer to CreateToken.
	Secret string

	// Raw is the token as the API gave it.
	Raw json.RawMessage `json:"-"`
}

// UnmarshalJSON fills Raw too.
func (t *Token) UnmarshalJSON(data []byte) error {
	type fields Token
	return decodeKeeping(data, (*fields)(t), &t.Raw)
}

// NewToken asks for a token. With nil Scopes it gets the default ones, and with nil ExpiresIn it lasts for ever.
type NewToken struct {
	Name      string   `json:"name"`
	Scopes    []string `json:"scopes,omitzero"`
	ExpiresIn *string  `json:"expiresIn,omitempty"`
}

// Apps yields every app, by name.
func (c *Client) Apps(ctx context.Context) iter.Seq2[App, error] {
	return pages[App](ctx, c, appsPath, nil)
}

// App returns one app.
func (c *Client) App(ctx context.Context, name string) (app App, err error) {
	err = c.callApp(ctx, http.MethodGet, name, "", nil, &app)
	return app, err
}

// CreateApp makes an app that has no tokens yet.
func (c *Client) CreateApp(ctx context.Context, name string, quotas Quotas) (app App, err error) {
	err = c.call(ctx, http.MethodPost, appsPath, map[string]any{"name": name, "quotas": quotas}, &app)
	return app, err
}

// UpdateApp returns the app as changed.
func (c *Client) UpdateApp(ctx context.Context, name string, changes AppChanges) (app App, err error) {
	err = c.callApp(ctx, http.MethodPatch, name, "", changes, &app)
	return app, err
}

// DeleteApp starts the removal of an app and all its data.
func (c *Client) DeleteApp(ctx context.Context, name string) error {
	return c.callApp(ctx, http.MethodDelete, name, "", nil, nil)
}

// Tokens yields every token of an app.
func (c *Client) Tokens(ctx context.Context, app string) iter.Seq2[Token, error] {
	if err := auth.CheckApp(app); err != nil {
		return func(yield func(Token, error) bool) { yield(Token{}, inputError{err}) }
	}
	return pages[Token](ctx, c, appsPath+"/"+app+"/tokens", nil)
}

// CreateToken returns a new token with its secret.
func (c *Client) CreateToken(ctx context.Context, app string, wanted NewToken) (token Token, err error) {
	err = c.callApp(ctx, http.MethodPost, app, "/tokens", wanted, &token)
	return token, err
}

// RevokeToken ends a token.
func (c *Client) RevokeToken(ctx context.Context, app, id string) error {
	if message.CheckName(id) != nil {
		return invalid("that is not the id of a token")
	}
	return c.callApp(ctx, http.MethodDelete, app, "/tokens/"+id, nil, nil)
}

// callApp is call for a path below an app's.
func (c *Client) callApp(ctx context.Context, method, app, path string, input, output any) error {
	if err := auth.CheckApp(app); err != nil {
		return inputError{err}
	}
	return c.call(ctx, method, appsPath+"/"+app+path, input, output)
}
