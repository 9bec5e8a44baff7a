package native

import (
	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/destination"
	"github.com/duepost/duepost/internal/webhook"
)

// getOldSecret gives the secrets that derive from a URL, so that its endpoint can be created with
// one. Its receiver was handed the next key's, which a rotation since has made the current one's.
func getOldSecret(c *route.Call) error {
	url, err := destination.Parse(c.Query("url"))
	if err != nil {
		return route.Invalid("url: %v", err)
	}
	keys, err := apps.RevealWebhookKeys(c.Ctx(), c.Caller, url.Text)
	if err != nil {
		return err
	}
	c.Header("Cache-Control", "no-store")
	return c.OK(map[string]string{
		"secret":         webhook.SecretFor(keys.Webhook.Next, url).Text(),
		"beforeRotation": webhook.SecretFor(keys.Webhook.Current, url).Text(),
	})
}
