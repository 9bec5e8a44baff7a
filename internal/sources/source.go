package sources

import (
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/destination"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/providers"
)

// Kind is what errors call a source.
const Kind = "source"

// Source is a provider that sends webhooks in. The tags are the stored and the exported format.
type Source struct {
	Name string `msgpack:"n"`
	// Key is the unguessable part of its URL.
	Key         string          `msgpack:"k"`
	Provider    string          `msgpack:"p"`
	Secrets     []string        `msgpack:"s,omitempty"`
	VerifyToken string          `msgpack:"v,omitempty"`
	HMAC        *providers.HMAC `msgpack:"h,omitempty"`
	Routes      []Route         `msgpack:"r,omitempty"`
	// RateLimit is the events a second that it takes. Zero means API_RATE_LIMIT.
	RateLimit int       `msgpack:"l,omitempty"`
	CreatedAt time.Time `msgpack:"c"`
	UpdatedAt time.Time `msgpack:"u"`
}

// Route says where some of a source's events go.
type Route struct {
	// Events are patterns for the event's type. With none, every type matches.
	Events []string `msgpack:"e,omitempty"`
	// When is an expression on body, headers and query.
	When string `msgpack:"w,omitempty"`
	// Destination is a URL, or a group's name.
	Destination string `msgpack:"d"`
	// Headers are publish options.
	Headers http.Header `msgpack:"h,omitempty"`
	// Redaction is what those options hid when the route was saved. Put sets it.
	Redaction message.Redaction `msgpack:"x,omitempty"`
}

// OptionReader changes d by a route's publish options, and by a group's defaults for the
// rest. It belongs to the API, in whose form both are stored.
type OptionReader func(d *message.Draft, own, defaults http.Header) error

// keyLength is that of a key: 130 random bits, in base 32.
const keyLength = 26

func newKey() string {
	return rand.Text()[:keyLength]
}

// URL is where the provider sends its events. It names the app, so that no index
// outside the app's own keys has to follow deletions and imports.
func (s *Source) URL(baseURL, app string) string {
	return baseURL + "/in/" + s.Key + base64.RawURLEncoding.EncodeToString([]byte(app))
}

// ParseAddress splits the last segment of a source's URL. Both parts are empty if it cannot be one.
func ParseAddress(address string) (app, key string) {
	if len(address) <= keyLength {
		return "", ""
	}
	name, err := base64.RawURLEncoding.Strict().DecodeString(address[keyLength:])
	if err != nil {
		return "", ""
	}
	return string(name), address[:keyLength]
}

// View is a source as a manager is shown it. Its Secrets and VerifyToken are empty, and its routes are masked.
type View struct {
	Source
	SecretCount    int
	HasVerifyToken bool
}

func (s *Source) view() *View {
	v := &View{*s, len(s.Secrets), s.VerifyToken != ""}
	v.Secrets, v.VerifyToken, v.Routes = nil, "", make([]Route, len(s.Routes))
	for i, route := range s.Routes {
		v.Routes[i] = route.masked()
	}
	return v
}

func (r Route) masked() Route {
	r.Destination, r.Headers = message.RedactURL(r.Destination), r.Headers.Clone()
	for name, values := range r.Headers {
		_, forwarded, isForwarded := strings.Cut(name, "-Forward-")
		for i, value := range values {
			if isForwarded && (r.Redaction.HidesHeader(forwarded) || message.IsCredential(forwarded)) {
				values[i] = destination.Masked
			} else {
				values[i] = message.RedactURL(value) // it may be a callback
			}
		}
	}
	return r
}
