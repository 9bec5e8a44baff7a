package svix

import (
	"time"

	"github.com/duepost/duepost/internal/webhooks"
)

// How long a portal token may last, and how long after it is ended.
const (
	minTokenSeconds = 60 * 60
	maxTokenSeconds = 7 * daySeconds
	maxEndSeconds   = 3 * daySeconds
)

type portalLinkJSON struct {
	URL   string `json:"url"`
	Token string `json:"token"`
}

func openPortal(baseURL string) handler {
	return func(c *call) (reply, error) {
		var access webhooks.PortalAccess
		var implied impliedCustomer
		err := c.body.read(span("expiry", &access.Expiry, time.Second, minTokenSeconds, maxTokenSeconds),
			into("capabilities", &access.Capabilities), into("readOnly", &access.ReadOnly), into("featureFlags", &access.FeatureFlags),
			into("sessionId", &access.SessionID), implied.field())
		if err != nil {
			return reply{}, err
		}
		link, err := withCustomer(c, implied, func() (webhooks.PortalLink, error) {
			return webhooks.OpenPortal(c.ctx, c.caller, c.customer(), access)
		})
		return ok(portalLinkJSON{link.URL(baseURL), link.Token}), err
	}
}

func expirePortalTokens(c *call) (reply, error) {
	var after time.Duration
	var sessionIDs []string
	if err := c.body.read(span("expiry", &after, time.Second, 0, maxEndSeconds), into("sessionIds", &sessionIDs)); err != nil {
		return reply{}, err
	}
	return noContent, webhooks.ExpirePortalTokens(c.ctx, c.caller, c.customer(), after, sessionIDs)
}

func logOut(c *call) (reply, error) {
	return noContent, webhooks.LogOut(c.ctx, c.caller)
}
