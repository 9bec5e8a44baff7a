package apps

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/message"
)

// Caller is whoever asks for an operation, through the API or the console. It lasts
// for one request, and App is the only data that it can reach.
type Caller struct {
	// App is nil for the admin, whose operations use Store.
	App   *App
	Store *Store
	Token *auth.Token
	IP    string
	// Via is how it came, for the audit log.
	Via Via
	// Trace places what it publishes in the trace of its request.
	Trace map[string]string

	// Guard judges the app's own URLs, and EndpointGuard those of its customers.
	Guard, EndpointGuard interface{ CheckHost(host string) error }
	MaxBodyBytes         int64
	// HistoryRetention is how long finished messages are kept.
	HistoryRetention time.Duration

	redactionKey message.RedactionKey
	// inBulk means that the operation under way has one audit entry for all its parts.
	inBulk bool
}

// Require refuses a caller whose token has none of scopes.
func (c *Caller) Require(scopes auth.Scope) error {
	switch {
	case c.Token.Scopes&scopes != 0:
		return nil
	case c.Token.Can(auth.Narrowed):
		return Errorf(Forbidden, "this token is narrowed to commands or a key prefix, and works only at /redis and /cache")
	default:
		return Errorf(Forbidden, "this token lacks the %s scope", cmp.Or(scopes&^(auth.Hook|auth.Narrowed|auth.Read), scopes))
	}
}

// RequirePublish refuses a caller that may not publish to a URL group or, with none, to a URL.
func (c *Caller) RequirePublish(group string) error {
	if c.Token.Can(auth.Hook) && group != c.Token.HookGroup {
		return Errorf(Forbidden, "this token may publish only to the URL group %s", c.Token.HookGroup)
	}
	return c.Require(auth.Publish | auth.Hook)
}

// NewDraft returns a message from the caller, with the defaults and no destination.
func (c *Caller) NewDraft(body []byte) *message.Draft {
	request := message.Request{Method: http.MethodPost, Retries: message.DefaultRetries}
	return &message.Draft{Content: message.Content{Request: request, Body: body, Trace: c.Trace, CallerIP: c.IP}}
}

// SetURL gives d a URL to deliver to, unless the guard already knows it to be forbidden.
func (c *Caller) SetURL(d *message.Draft, text string) error {
	url, err := message.ParseDestination(text)
	if err == nil {
		err = c.Guard.CheckHost(url.Host)
	}
	if err != nil {
		return Errorf(Invalid, "%v", err)
	}
	d.SetDestination(url)
	return nil
}

// ParseURL is SetURL for a URL that is kept for later messages, such as a callback's.
func (c *Caller) ParseURL(text string) (string, error) {
	var d message.Draft
	err := c.SetURL(&d, text)
	return d.URL, err
}

// ParseEndpointURL is ParseURL for the endpoint of a customer, who may read the error.
func (c *Caller) ParseEndpointURL(text string) (string, error) {
	url, err := message.ParseDestination(text)
	if err == nil {
		err = c.EndpointGuard.CheckHost(url.Host)
	}
	if err != nil {
		return "", Errorf(Invalid, "%v", err)
	}
	return url.Text, nil
}

// HoldsToken reports whether text gives the caller's token away.
func (c *Caller) HoldsToken(text string) bool {
	decoded, _ := url.PathUnescape(text)
	return c.Token.IsIn(text) || c.Token.IsIn(decoded)
}

// RefuseTokenIn refuses URLs to deliver to that hold the caller's token.
func (c *Caller) RefuseTokenIn(urls string) error {
	if c.HoldsToken(urls) {
		return Errorf(Invalid, "a URL to deliver to holds this request's own token, which would be sent there and logged")
	}
	return nil
}

// SoughtURLs returns what a filter's URLs stand for. A reader's are masked, lest it
// try passwords. A manager's are not, lest it cancel what differs only in a password.
func (c *Caller) SoughtURLs(urls []string) []string {
	if c.Token.Can(auth.Manage) {
		return urls
	}
	masked := make([]string, len(urls))
	for i, url := range urls {
		masked[i] = message.RedactURL(url)
	}
	return masked
}

// Hidden adds to a redaction what is hidden from this caller. A reader must not learn the key to a
// receiver. A manager gets it, so that it can read a schedule or a group and write it back.
func (c *Caller) Hidden(r message.Redaction) message.Redaction {
	r.Credentials = !c.Token.Can(auth.Manage)
	return r
}

// Redacted returns a copy of the content, with body, that may be shown to the caller.
func (c *Caller) Redacted(key message.RedactionKey, content message.Content, body []byte) message.Content {
	content.Redaction = c.Hidden(content.Redaction)
	return content.Redacted(key, body)
}

// RedactionKey returns the app's key for stand-ins, which is read once for a caller.
func (c *Caller) RedactionKey(ctx context.Context) (_ message.RedactionKey, err error) {
	if c.redactionKey == "" {
		c.redactionKey, err = c.App.RedactionKey(ctx)
	}
	return c.redactionKey, err
}

// RevealKeys returns the app's signing keys.
func RevealKeys(ctx context.Context, caller *Caller) (Keys, error) {
	return revealKeys(ctx, caller, "keys.reveal", JWTKeys)
}

// RevealWebhookKeys is RevealKeys for a caller who is to be given one URL's secret.
func RevealWebhookKeys(ctx context.Context, caller *Caller, url string) (Keys, error) {
	return revealKeys(ctx, caller, "webhook-secret.reveal", message.BareURL(url))
}

func revealKeys(ctx context.Context, caller *Caller, action, target string) (Keys, error) {
	if err := caller.Require(auth.Manage); err != nil {
		return Keys{}, err
	}
	if err := caller.AuditSecret(ctx, action, target); err != nil {
		return Keys{}, err
	}
	return caller.App.Keys(ctx)
}

// RotateKeys rotates the app's signing keys, and returns them.
func RotateKeys(ctx context.Context, caller *Caller) (Keys, error) {
	if err := caller.Require(auth.Manage); err != nil {
		return Keys{}, err
	}
	// First, as a rotation whose keys were then withheld would be asked for again.
	if err := caller.AuditSecret(ctx, "keys.rotate", JWTKeys); err != nil {
		return Keys{}, err
	}
	return caller.App.RotateKeys(ctx)
}
