// Package authn sends an app's requests with the credentials that it has for their origins.
package authn

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/duepost/duepost/delivery/outbound"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/credentials"
	"github.com/duepost/duepost/internal/destination"
)

// Client holds one node's copy of one app's credentials, and their connections and tokens.
type Client struct {
	app   *apps.App
	plain *outbound.Client

	// lifetime ends the fetching of tokens, which outlasts the attempt that starts it.
	lifetime context.Context
	stop     context.CancelFunc

	loading sync.Mutex
	current atomic.Pointer[snapshot]
}

// snapshot is the credentials at one version. It is never changed.
type snapshot struct {
	version string
	readAt  time.Time
	origins map[string]*origin
	// sites are those from which a request may reach one of the origins.
	sites map[string]bool
}

// NewClient returns a Client that uses plain for every origin without TLS settings.
func NewClient(app *apps.App, plain *outbound.Client) *Client {
	c := &Client{app: app, plain: plain}
	c.lifetime, c.stop = context.WithCancel(context.Background())
	c.current.Store(&snapshot{})
	return c
}

// Send is outbound's Send, with credentials no older than the version that came with the
// claim. The result holds none of their secrets. An error is the store's, and nothing was sent.
func (c *Client) Send(ctx context.Context, version string, r outbound.Request) (outbound.Result, error) {
	known := c.current.Load()
	if known.version != version {
		var err error
		if known, err = c.reload(ctx, version); err != nil {
			return outbound.Result{}, err
		}
	}
	if !known.sites[outbound.Site(r.URL.Host)] {
		return c.plain.Send(ctx, r), nil
	}
	a := &attempt{plain: c.plain, origins: known.origins, deadline: time.Now().Add(r.Timeout)}
	result := outbound.Follow(r, func(hop outbound.Request) outbound.Result { return a.send(ctx, hop) })
	if result.Failure != "" { // a success is the receiver's data, in which a word such as "production" may be chance
		a.secrets = append(a.secrets, a.words...)
	}
	a.secrets.hideIn(&result)
	return result, nil
}

func (c *Client) reload(ctx context.Context, version string) (*snapshot, error) {
	askedAt := time.Now()
	c.loading.Lock()
	defer c.loading.Unlock()
	old := c.current.Load()
	if old.version == version || old.readAt.After(askedAt) { // the claim's version may be the older one
		return old, nil
	}

	next := &snapshot{readAt: time.Now(), origins: map[string]*origin{}, sites: map[string]bool{}}
	set, err := credentials.Load(ctx, c.app)
	if err != nil {
		return nil, err
	}
	next.version = set.Version
	for _, credential := range set.Credentials {
		url, _ := destination.Parse(credential.Settings.Origin) // checked when it was saved
		o := old.origins[url.Origin]
		if o == nil || o.revision != credential.Revision {
			o = newOrigin(c.lifetime, c.plain, credential)
		}
		next.origins[url.Origin], next.sites[outbound.Site(url.Host)] = o, true
	}
	c.current.Store(next)
	for name, o := range old.origins {
		if next.origins[name] != o {
			o.retire()
		}
	}
	return next, nil
}

// Close ends the connections that are its own. Call it after the last Send has returned.
func (c *Client) Close() {
	c.stop()
	for _, o := range c.current.Load().origins {
		o.retire()
	}
}
