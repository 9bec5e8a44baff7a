// Package providers knows how each sender of webhooks signs a request, proves
// an address and names an event. It has no access to the store.
package providers

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"
)

// MaxNameBytes limits an event's id, and its type.
const MaxNameBytes = 1024

// Provider is one row of the table.
type Provider struct {
	Name string
	// Repeats is how long an event's id must be remembered. It is zero if events have none.
	Repeats time.Duration
	// TakesVerifyToken and TakesHMAC say whether those Settings apply.
	TakesVerifyToken, TakesHMAC bool

	methods []string // of events; POST alone if empty
	// verify returns the secret that vouches for a request.
	verify func(*call) (secret string, err error)
	// key makes the HMAC key, where that is not the secret's text.
	key func(secret string) ([]byte, error)
	// A handshake is tried before verify or after it, and gives nil for any other request.
	unsignedHandshake func(*call) (*Answer, error)
	signedHandshake   func(c *call, secret string) (*Answer, error)
	id, eventType     field
	answer            Answer
}

// Request is what a sender sent.
type Request struct {
	Method string
	URL    string // the public address, with the query as it was sent
	Header http.Header
	Body   []byte // as received, so perhaps compressed
}

// Result is a handshake or an event.
type Result struct {
	// Handshake means that there is nothing to store.
	Handshake bool
	// ID and Type are empty if the event has none. Type is fit for a header.
	ID, Type string
	// Answer is given at once to a handshake, and to an event once it is stored.
	Answer Answer
	// Body reads an event's body, once: the value of JSON, or a form's fields as a
	// map[string]any, or nil. It inflates a compressed body, and its error is a *Refusal.
	Body func() (any, error)
	// Content returns an event's body, inflated if it is compressed. Its error is a *Refusal.
	Content func() ([]byte, error)
}

// Answer is the content of a response with status 200.
type Answer struct {
	ContentType string
	Body        string
}

// Write sends the answer. It may echo a stranger's text, so browsers must not guess its type.
func (a Answer) Write(w http.ResponseWriter) {
	if a.ContentType != "" {
		w.Header().Set("Content-Type", a.ContentType)
	}
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(http.StatusOK)
	_, _ = w.Write([]byte(a.Body))
}

// Refusal is why a request was not accepted. Cause holds no secret, and none of the sender's text.
type Refusal struct {
	Status int
	Cause  string
}

func (r *Refusal) Error() string { return r.Cause }

func refuse(status int, format string, args ...any) error {
	return &Refusal{Status: status, Cause: fmt.Sprintf(format, args...)}
}

func unauthorized(format string, args ...any) error {
	return refuse(http.StatusUnauthorized, format, args...)
}

// Named finds a provider, whatever the case of its name.
func Named(name string) (Provider, bool) {
	name = strings.ToLower(trim(name))
	for _, p := range table {
		if p.Name == name {
			return p, true
		}
	}
	return Provider{}, false
}

// Names lists the providers.
func Names() []string {
	names := make([]string, len(table))
	for i, p := range table {
		names[i] = p.Name
	}
	return names
}

// TakesSecrets reports whether the provider's requests are verified.
func (p Provider) TakesSecrets() bool { return p.verify != nil }

// HasEventTypes reports whether the provider's events can have a type.
func (p Provider) HasEventTypes() bool { return p.eventType != nil }

// Methods lists the methods by which the provider sends events.
func (p Provider) Methods() []string {
	if len(p.methods) == 0 {
		return []string{http.MethodPost}
	}
	return p.methods
}

// Receive judges a request, with settings that have passed Check. Every error is a *Refusal.
func (p Provider) Receive(request Request, settings Settings, now time.Time) (Result, error) {
	c := newCall(p, request, settings.Clean(), now)
	answer, err := p.admit(c)
	switch {
	case err != nil:
		return Result{}, err
	case answer != nil:
		return Result{Handshake: true, Answer: *answer}, nil
	}

	id, idErr := p.id.read(c)
	eventType, typeErr := p.eventType.read(c)
	if err := cmp.Or(idErr, typeErr); err != nil {
		return Result{}, err
	}
	if max(len(id), len(eventType)) > MaxNameBytes {
		return Result{}, refuse(http.StatusBadRequest, "the event's id or type is longer than %d bytes", MaxNameBytes)
	}
	return Result{ID: id, Type: withoutControls(eventType), Answer: p.answer, Body: c.body, Content: c.inflate}, nil
}

// admit returns the answer to a handshake, or nil for a genuine event.
func (p Provider) admit(c *call) (*Answer, error) {
	if p.unsignedHandshake != nil {
		if answer, err := p.unsignedHandshake(c); answer != nil || err != nil {
			return answer, err
		}
	}
	if !slices.Contains(p.Methods(), c.Method) {
		return nil, refuse(http.StatusMethodNotAllowed, "this source takes events only by %s", strings.Join(p.Methods(), ", "))
	}
	if p.verify == nil {
		return nil, nil
	}
	secret, err := p.verify(c)
	if err != nil || p.signedHandshake == nil {
		return nil, err
	}
	return p.signedHandshake(c, secret)
}

func withoutControls(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
