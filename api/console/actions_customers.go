package console

import (
	"strings"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/webhooks"
)

var customerActions = map[string]action{
	"create-customer": {
		Label: "New customer", Inputs: []input{{Name: "name", Label: "Name", Hint: "Acme"}, {Name: "uid", Label: "Your own id for it", Hint: "acme", Optional: true}},
		scope: auth.Webhooks, done: "The customer is created.", standalone: true,
		do: func(p *page, _ string) error {
			customer, err := webhooks.CreateCustomer(p.Ctx(), p.asApp(), webhooks.CustomerSettings{Name: p.field("name"), UID: p.field("uid")})
			if err == nil {
				p.next = customersPath + "/" + customer.ID
			}
			return err
		},
	},
	"delete-customer": {
		Label: "Delete", Question: "Delete this customer and its endpoints? What is waiting for them is not sent.", Danger: true,
		scope: auth.Webhooks, done: "The customer is deleted.",
		do: func(p *page, id string) error {
			p.next = customersPath
			return webhooks.DeleteCustomer(p.Ctx(), p.asApp(), id)
		},
	},
	"enable-endpoint": {
		Label: "Enable", scope: auth.Webhooks, done: "The endpoint is enabled. Recover it to send again what failed.", do: setDisabled(false),
	},
	"disable-endpoint": {
		Label: "Disable", Question: "Disable this endpoint? It gets nothing until it is enabled, not even retries.",
		scope: auth.Webhooks, done: "The endpoint is disabled.", do: setDisabled(true),
	},
	"recover-endpoint": {
		Label: "Recover", Question: "Send again every webhook that failed to reach this endpoint. Leave the time empty for the last 14 days.",
		Inputs: []input{{Name: "since", Label: "Since", Time: true, Optional: true}},
		scope:  auth.Webhooks, done: "The recovery has started.", do: onEndpoint(recoverEndpoint),
	},
	"delete-endpoint": {
		Label: "Delete", Question: "Delete this endpoint and its secret? What is waiting for it is not sent.", Danger: true,
		scope: auth.Webhooks, done: "The endpoint is deleted.",
		do: onEndpoint(func(p *page, customer, endpoint string) error {
			return webhooks.DeleteEndpoint(p.Ctx(), p.asApp(), customer, endpoint)
		}),
	},
	"create-event-type": {
		Label: "New event type", Inputs: []input{{Name: "name", Label: "Name", Hint: "invoice.paid"}, {Name: "description", Label: "Description", Optional: true}},
		scope: auth.Webhooks, done: "The event type is ready.", standalone: true,
		do: func(p *page, _ string) error {
			return errorOf(webhooks.CreateEventType(p.Ctx(), p.asApp(), p.field("name"), webhooks.EventTypeSettings{Description: p.field("description")}))
		},
	},
	"archive-event-type": {
		Label: "Archive", Question: "Archive this event type? No endpoint can choose it afterwards, but those that have chosen it keep it.",
		scope: auth.Webhooks, done: "The event type is archived.", do: setArchived(true),
	},
	"restore-event-type": {Label: "Restore", scope: auth.Webhooks, done: "The event type is restored.", do: setArchived(false)},
	"configure-portal": {
		Label: "Portal settings",
		Inputs: []input{
			{Name: "displayName", Label: "Name at the top of the portal", Optional: true},
			{Name: "frameOrigins", Label: "Origins that may frame it", Hint: "https://app.example.com, https://*.example.com", Optional: true},
		},
		scope: auth.Webhooks, done: "The portal's settings are saved.", standalone: true,
		do: func(p *page, _ string) error {
			origins := strings.Fields(strings.ReplaceAll(p.field("frameOrigins"), ",", " "))
			return errorOf(webhooks.PutPortalSettings(p.Ctx(), p.asApp(), webhooks.PortalSettings{DisplayName: p.field("displayName"), FrameOrigins: origins}))
		},
	},
}

// onEndpoint is the work of an action whose id is a customer's and one of its endpoints'.
func onEndpoint(do func(p *page, customer, endpoint string) error) func(*page, string) error {
	return func(p *page, id string) error {
		customer, endpoint, _ := strings.Cut(id, " ")
		return do(p, customer, endpoint)
	}
}

func setDisabled(disabled bool) func(*page, string) error {
	return onEndpoint(func(p *page, customer, endpoint string) error {
		return errorOf(webhooks.UpdateEndpoint(p.Ctx(), p.asApp(), customer, endpoint, func(s *webhooks.EndpointSettings) error {
			s.Disabled = disabled
			return nil
		}))
	})
}

func setArchived(archived bool) func(*page, string) error {
	return func(p *page, name string) error {
		return errorOf(webhooks.UpdateEventType(p.Ctx(), p.asApp(), name, func(s *webhooks.EventTypeSettings) error {
			s.Archived = archived
			return nil
		}))
	}
}

func recoverEndpoint(p *page, customer, endpoint string) (err error) {
	now := time.Now()
	window := webhooks.Window{Since: now.Add(-webhooks.MaxRecoveryWindow), Until: now}
	if since := p.field("since"); since != "" {
		if window.Since, err = p.parseTime(since); err != nil {
			return apps.InvalidField("since", err)
		}
	}
	return errorOf(webhooks.Recover(p.Ctx(), p.asApp(), customer, endpoint, window))
}
