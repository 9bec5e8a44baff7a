package native

import (
	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/webhooks"
)

func getPortal(c *route.Call) error {
	settings, err := webhooks.GetPortalSettings(c.Ctx(), webhooks.Caller{Caller: c.Caller})
	return replyPortal(c, settings, err)
}

func putPortal(c *route.Call) error {
	var settings webhooks.PortalSettings
	if err := c.BindBody(&settings); err != nil {
		return err
	}
	settings, err := webhooks.PutPortalSettings(c.Ctx(), webhooks.Caller{Caller: c.Caller}, settings)
	return replyPortal(c, settings, err)
}

func replyPortal(c *route.Call, settings webhooks.PortalSettings, err error) error {
	if err != nil {
		return err
	}
	settings.FrameOrigins = append([]string{}, settings.FrameOrigins...) // never null
	return c.OK(settings)
}
