package svix

import (
	"time"

	"github.com/duepost/duepost/internal/webhooks"
)

type progressJSON struct {
	statusJSON
	NextAttempt time.Time `json:"nextAttempt,omitzero"`
}

type webhookDeliveryJSON struct {
	webhookJSON
	progressJSON
}

type endpointDeliveryJSON struct {
	endpointJSON
	progressJSON
}

func listEndpointDeliveries(c *call) (reply, error) {
	filter, spell := c.query.filter(), c.query.statusSpeller()
	toJSON := func(d *webhooks.Delivery) webhookDeliveryJSON {
		return webhookDeliveryJSON{toWebhookJSON(d.Webhook), progressJSON{spell(d.Status), d.NextAttempt.UTC()}}
	}
	return list(c, toJSON, func(paging webhooks.Paging) (webhooks.Page[*webhooks.Delivery], error) {
		return webhooks.ListEndpointDeliveries(c.ctx, c.caller, c.customer(), c.endpoint(), filter, paging)
	})
}

func listWebhookDeliveries(c *call) (reply, error) {
	spell := c.query.statusSpeller()
	toJSON := func(d *webhooks.Delivery) endpointDeliveryJSON {
		return endpointDeliveryJSON{toEndpointJSON(d.Endpoint), progressJSON{spell(d.Status), d.NextAttempt.UTC()}}
	}
	return list(c, toJSON, func(paging webhooks.Paging) (webhooks.Page[*webhooks.Delivery], error) {
		return webhooks.ListWebhookDeliveries(c.ctx, c.caller, c.customer(), c.webhook(), paging)
	})
}

func getDeliveryStats(c *call) (reply, error) {
	since, until := c.query.time("since"), c.query.time("until")
	if c.query.err != nil {
		return reply{}, c.query.err
	}
	s, err := webhooks.GetDeliveryStats(c.ctx, c.caller, c.customer(), c.endpoint(), since, until)
	return ok(map[string]int64{"success": s.Succeeded, "pending": s.Pending, "sending": s.Sending, "fail": s.Failed, "canceled": s.Cancelled}), err
}

func getAttemptStats(c *call) (reply, error) {
	since, until := c.query.time("since"), c.query.time("until")
	if c.query.err != nil {
		return reply{}, c.query.err
	}
	s, err := webhooks.GetAttemptStats(c.ctx, c.caller, c.customer(), c.endpoint(), since, until)
	return ok(map[string]int64{"success": s.Succeeded, "fail": s.Failed, "canceled": s.Cancelled}), err
}
