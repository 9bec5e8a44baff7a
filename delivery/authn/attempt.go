package authn

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/duepost/duepost/delivery/outbound"
	"github.com/duepost/duepost/internal/destination"
)

// attempt is the requests for one claim: its redirects, and their repeats after a 401.
type attempt struct {
	plain    *outbound.Client
	origins  map[string]*origin
	deadline time.Time
	// secrets and words are those of every credential and token that it has sent.
	secrets, words secrets
	// discard frees the memory that the latest response holds.
	discard context.CancelFunc
}

// send makes one hop, with the credential for its origin and no other.
func (a *attempt) send(ctx context.Context, r outbound.Request) outbound.Result {
	o := a.origins[r.URL.Origin]
	if o == nil {
		return a.exchange(ctx, a.plain.Send, r)
	}
	if namesAnotherHost(r) {
		return outbound.Result{Failure: fmt.Sprintf("the message forwards a Host header, which could take the credential %s to another site", o.name)}
	}
	r.Header = o.header(r.Header)
	a.secrets, a.words = append(a.secrets, o.secrets...), append(a.words, o.words...)
	if o.tokens == nil {
		return a.exchange(ctx, o.client.send, r)
	}

	withToken := func(t *token) outbound.Result {
		a.secrets = append(a.secrets, t.secrets...)
		r.Header = r.Header.Clone() // the transport may still be reading the last request's
		r.Header.Set("Authorization", "Bearer "+t.value)
		return a.exchange(ctx, o.client.send, r)
	}
	t, err := o.tokens.get(ctx, a.deadline, nil)
	if err != nil {
		return outbound.Result{Failure: o.noToken(err), Unreachable: true}
	}
	result := withToken(t)
	if result.Status != http.StatusUnauthorized {
		return result
	}
	if t, err = o.tokens.get(ctx, a.deadline, t); err == nil {
		return withToken(t)
	} else if ctx.Err() != nil { // so that it is handed back
		return outbound.Result{Failure: o.noToken(err)}
	}
	result.Failure += "; " + o.noToken(err)
	return result
}

// exchange makes one request, in the time that the attempt has left.
func (a *attempt) exchange(ctx context.Context, send func(context.Context, outbound.Request) outbound.Result, r outbound.Request) outbound.Result {
	if a.discard != nil {
		a.discard()
	}
	ctx, a.discard = context.WithCancel(ctx)
	r.Timeout = max(time.Until(a.deadline).Round(10*time.Millisecond), time.Millisecond) // a failure quotes it
	return send(ctx, r)
}

// namesAnotherHost reports whether a front that serves many sites would pass r to another.
func namesAnotherHost(r outbound.Request) bool {
	host := r.Header.Get("Host")
	if host == "" {
		return false
	}
	named, err := destination.Parse(r.URL.Wire().Scheme + "://" + host)
	return err != nil || named.Host != r.URL.Host
}

// header returns a copy of a message's header, with the credential's in the place of its own.
func (o *origin) header(published http.Header) http.Header {
	if len(o.headers) == 0 && o.tokens == nil {
		return published
	}
	// Many servers read X_Key as X-Key.
	fold := func(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "-")) }
	// An echo that is compressed or cut into ranges could not be found in the response.
	dropped := map[string]bool{"accept-encoding": true, "range": true}
	header := make(http.Header, len(published)+len(o.headers))
	for name, value := range o.headers {
		header[name], dropped[fold(name)] = []string{value}, true
	}
	for name, values := range published {
		if !dropped[fold(name)] {
			header[name] = values
		}
	}
	return header
}

func (o *origin) noToken(err error) string {
	return fmt.Sprintf("could not get an OAuth2 token for the credential %s: %v", o.name, err)
}
