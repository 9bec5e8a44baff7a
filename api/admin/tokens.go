package admin

import (
	"fmt"
	"strings"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/admin"
)

type tokenJSON struct {
	ID              string   `json:"id"`
	App             string   `json:"app"`
	Name            string   `json:"name"`
	Scopes          []string `json:"scopes"`
	CreatedAt       int64    `json:"createdAt,omitempty"`
	ExpiresAt       int64    `json:"expiresAt,omitempty"`
	LastUsedAt      int64    `json:"lastUsedAt,omitempty"`
	FromEnvironment bool     `json:"fromEnvironment"`
	Secret          string   `json:"secret,omitempty"`
}

func renderToken(t admin.Token) tokenJSON {
	return tokenJSON{
		ID: t.ID, App: t.App, Name: t.Name, Scopes: t.Scopes, FromEnvironment: t.FromEnvironment,
		CreatedAt: unixMilli(t.CreatedAt), ExpiresAt: unixMilli(t.ExpiresAt), LastUsedAt: unixMilli(t.LastUsedAt),
	}
}

func createToken(c *route.Call) error {
	var in struct {
		Name      string   `json:"name"`
		Scopes    []string `json:"scopes"`
		ExpiresIn *string  `json:"expiresIn"`
	}
	if err := c.BindBody(&in); err != nil {
		return err
	}
	// An empty value is not taken for the default, which is the most that a token can have.
	wanted := admin.NewToken{Name: in.Name, Scopes: in.Scopes}
	if in.Scopes != nil && len(in.Scopes) == 0 {
		return route.Invalid("scopes: name at least one, or leave the field out for the default ones")
	}
	if in.ExpiresIn != nil {
		if wanted.ExpiresIn = strings.TrimSpace(*in.ExpiresIn); wanted.ExpiresIn == "" {
			return route.Invalid("expiresIn: give a duration such as 30d, or leave the field out for a token that does not expire")
		}
	}

	token, secret, err := admin.CreateToken(c.Ctx(), c.Caller, c.Param("app"), wanted)
	if err != nil {
		return err
	}
	created := renderToken(token)
	created.Secret = secret
	c.Header("Cache-Control", "no-store")
	return c.OK(created)
}

func listTokens(c *route.Call) error {
	all, err := admin.ListTokens(c.Ctx(), c.Caller, c.Param("app"))
	if err != nil {
		return err
	}
	page, err := pageOf(c, all, func(t admin.Token) string { return fmt.Sprintf("%015d %s", unixMilli(t.CreatedAt), t.ID) })
	if err != nil {
		return err
	}
	return route.StreamPage(c, "tokens", page, func(_ *route.Call, t admin.Token) (tokenJSON, error) { return renderToken(t), nil })
}

func revokeToken(c *route.Call) error {
	return c.Done(admin.RevokeToken(c.Ctx(), c.Caller, c.Param("app"), c.Param("id")))
}
