package native

import (
	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/destination"
	"github.com/duepost/duepost/internal/webhook"
)

func getWebhookSecret(c *route.Call) error {
	url, err := destination.Parse(c.Query("url"))
	if err != nil {
		return route.Invalid("url: %v", err)
	}
	keys, err := apps.RevealWebhookKeys(c.Ctx(), c.Caller, url.Text)
	if err != nil {
		return err
	}
	c.Header("Cache-Control", "no-store")
	// The next key's secret, because that one also survives the next rotation.
	return c.OK(map[string]string{"secret": webhook.SecretFor(keys.Webhook.Next, url).Text()})
}

func rotateWebhookKeys(c *route.Call) error {
	_, err := apps.RotateKeys(c.Ctx(), c.Caller, apps.WebhookKeys)
	return c.Done(err)
}
