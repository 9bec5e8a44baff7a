package console

import (
	"github.com/duepost/duepost/internal/webhooks"
)

// latestRows is how many webhooks and attempts a customer's page has. The portal has the rest.
const latestRows = 20

type customerView struct {
	customerRow
	Webhooks []*webhooks.Webhook
	Attempts []*webhooks.Attempt
	// Unread is why those two are missing. Endpoints can be managed while the database is down.
	Unread string
}

func showCustomer(p *page) error {
	customer, err := webhooks.GetCustomer(p.Ctx(), p.asApp(), p.Param("id"))
	if err != nil {
		return err
	}
	var view customerView
	if view.customerRow, err = p.withEndpoints(customer); err != nil {
		return err
	}
	latest := webhooks.Paging{Limit: latestRows}
	sent, err := webhooks.ListWebhooks(p.Ctx(), p.asApp(), customer.ID, webhooks.Filter{}, latest)
	var attempts webhooks.Page[*webhooks.Attempt]
	if err == nil {
		filter := webhooks.Filter{WithWebhook: true}
		attempts, err = webhooks.ListAttempts(p.Ctx(), p.asApp(), customer.ID, p.field("webhook"), p.field("endpoint"), filter, latest)
	}
	if view.Webhooks, view.Attempts = sent.Items, attempts.Items; err != nil {
		_, view.Unread = p.Explain(err)
	}
	return p.show("customer", customer.Name, view)
}

// openPortal makes a short-lived link, since it is for the operator's own use.
func openPortal(p *page) error {
	link, err := webhooks.OpenPortal(p.Ctx(), p.asApp(), p.Param("id"), webhooks.PortalAccess{Expiry: webhooks.MinPortalExpiry})
	if err != nil {
		return err
	}
	return p.finishWithSecret(customersPath+"/"+escaped(p.Param("id"))+"/portal", link.URL(p.console.BaseURL))
}

func showPortalLink(p *page) error {
	customer, err := webhooks.GetCustomer(p.Ctx(), p.asApp(), p.Param("id"))
	if err != nil {
		return err
	}
	link, err := p.takeSecret(p.App.Keyspace)
	if err != nil {
		return err
	}
	return p.show("portal-link", "Portal link", struct {
		*webhooks.Customer
		Link string
	}{customer, link})
}
