package admin

import (
	"cmp"
	"time"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/redisx"
)

// State is how far an app is served.
type State string

// The states of an app.
const (
	Active    State = "active"
	Suspended State = "suspended"
	Deleting  State = "deleting"
)

// Quotas limit an app. Zero is no limit, or for VectorBytes the default.
type Quotas struct {
	MessagesPerSecond int64 `msgpack:"messages_per_second,omitempty"`
	StoreBytes        int64 `msgpack:"store_bytes,omitempty"`
	VectorBytes       int64 `msgpack:"vector_bytes,omitempty"`
}

// App is what the registry knows of an app.
type App struct {
	Name string `msgpack:"name"`
	// CreatedAt is zero for an app that began in HTTP_TOKENS.
	CreatedAt time.Time `msgpack:"created_at,omitempty"`
	State     State     `msgpack:"state"`
	Quotas    Quotas    `msgpack:"quotas"`
	// Incarnation tells the app from others that have had its name.
	Incarnation string `msgpack:"incarnation,omitempty"`
	// Registered means that it was created here or given a token here, and so is
	// served whether or not HTTP_TOKENS lists it.
	Registered bool `msgpack:"registered,omitempty"`
	// FromEnvironment means that this node's HTTP_TOKENS lists it.
	FromEnvironment bool `msgpack:"-"`
}

// Token is what the registry knows of a token.
type Token struct {
	ID   string    `msgpack:"-"`
	App  string    `msgpack:"app"`
	Name string    `msgpack:"name"`
	Hash auth.Hash `msgpack:"hash"`
	// Scopes are spelled as in HTTP_TOKENS, such as "read" or "hook=orders".
	Scopes []string `msgpack:"scopes"`
	// A time that is zero is unknown, or never.
	CreatedAt       time.Time `msgpack:"created_at,omitempty"`
	ExpiresAt       time.Time `msgpack:"expires_at,omitempty"`
	LastUsedAt      time.Time `msgpack:"-"`
	FromEnvironment bool      `msgpack:"-"`
}

// Expired reports whether the token's time is up.
func (t Token) Expired() bool {
	return !t.ExpiresAt.IsZero() && !time.Now().Before(t.ExpiresAt)
}

func compareTokens(a, b Token) int {
	return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID))
}

// A record's field is one of these, and then the app's name or the token's ID.
const (
	appField   = "app:"
	tokenField = "token:"
	// reservedField marks a token that no import may add: it has been revoked, or in HTTP_TOKENS.
	reservedField = "reserved:"
)

// reserved is the record of a reservedField.
const reserved = "1"

// records are encoded apps and tokens by field. An empty one has been removed.
type records map[string]string

func (r records) putApp(app App)        { r[appField+app.Name] = redisx.Encode(app) }
func (r records) removeApp(name string) { r[appField+name] = "" }
func (r records) putToken(token Token)  { r[tokenField+token.Hash.ID()] = redisx.Encode(token) }
func (r records) removeToken(id string) { r[tokenField+id], r[reservedField+id] = "", reserved }
