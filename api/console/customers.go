package console

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/webhooks"
)

const customersPath = root + "/customers"

// withDisabled leaves the customers that have a disabled endpoint.
var withDisabled = webhooks.CustomerFilter{Without: webhooks.NoEndpoints | webhooks.AllEnabled}

// asApp is the caller of the operations on webhooks. The console never acts as a customer.
func (p *page) asApp() webhooks.Caller { return webhooks.Caller{Caller: p.Caller} }

// CanServeCustomers reports whether the token may change customers and open their portals.
func (p *page) CanServeCustomers() bool { return p.Token.Can(auth.Webhooks) }

type endpointRow struct {
	*webhooks.Endpoint
	Health webhooks.EndpointHealth
}

func (e endpointRow) isFailing() bool { return !e.Disabled && !e.Health.FailingSince.IsZero() }

// State says how the endpoint is doing.
func (e endpointRow) State() badge {
	switch {
	case e.Disabled:
		return badge{"Disabled", "bad"}
	case e.isFailing():
		return badge{"Failing", "warn"}
	case e.Health.LastSuccess.IsZero():
		return badge{"Enabled", "quiet"}
	}
	return badge{"Healthy", "good"}
}

type customerRow struct {
	*webhooks.Customer
	Endpoints         []endpointRow
	Failing, Disabled int
	LastSuccess       time.Time
}

func (p *page) withEndpoints(c *webhooks.Customer) (row customerRow, err error) {
	if row.Customer = c; len(c.EndpointIDs) == 0 {
		return row, nil
	}
	endpoints, err := webhooks.ListEndpoints(p.Ctx(), p.asApp(), c.ID, webhooks.Paging{Limit: webhooks.MaxEndpoints, Order: webhooks.Ascending})
	if errors.Is(err, redisx.ErrNotFound) { // it has just been deleted
		return row, nil
	}
	for _, endpoint := range endpoints.Items {
		e := endpointRow{endpoint, webhooks.HealthOf(endpoint)}
		row.Endpoints = append(row.Endpoints, e)
		if e.Disabled {
			row.Disabled++
		} else if e.isFailing() {
			row.Failing++
		}
		if e.Health.LastSuccess.After(row.LastSuccess) {
			row.LastSuccess = e.Health.LastSuccess
		}
	}
	return row, err
}

// readCustomers returns a page of customers, and the cursor after it if there are more.
func (p *page) readCustomers(filter webhooks.CustomerFilter, paging webhooks.Paging) (rows []customerRow, cursor string, err error) {
	found, err := webhooks.ListCustomers(p.Ctx(), p.asApp(), filter, paging)
	rows = make([]customerRow, len(found.Items))
	for i := 0; err == nil && i < len(rows); i++ {
		rows[i], err = p.withEndpoints(found.Items[i])
	}
	return rows, pick(found.Done, "", found.Iterator), err
}

type customerList struct {
	nameList[customerRow]
	Portal webhooks.PortalSettings
}

// PortalInputs fill the dialog of the portal's settings.
func (l customerList) PortalInputs() []string {
	return []string{l.Portal.DisplayName, strings.Join(l.Portal.FrameOrigins, ", ")}
}

func listCustomers(p *page) (err error) {
	var filter webhooks.CustomerFilter
	health := strings.ToLower(p.field("health"))
	switch health {
	case "":
	case "disabled":
		filter = withDisabled
	case "failing":
		filter.Without = webhooks.NoEndpoints | webhooks.AllDisabled
	default:
		return route.Invalid("health must be failing or disabled")
	}
	filter.Search = p.field("q")

	var list customerList
	if list.Portal, err = webhooks.GetPortalSettings(p.Ctx(), p.asApp()); err != nil {
		return err
	}
	cursor := p.Query("cursor")
	for deadline := time.Now().Add(searchTime); ; {
		var rows []customerRow
		if rows, cursor, err = p.readCustomers(filter, webhooks.Paging{Limit: rowsPerPage, Iterator: cursor}); err != nil {
			return err
		}
		list.Rows = append(list.Rows, slices.DeleteFunc(rows, func(row customerRow) bool { return health == "failing" && row.Failing == 0 })...)
		if cursor == "" || len(list.Rows) >= rowsPerPage || time.Now().After(deadline) {
			break
		}
	}
	if cursor != "" {
		list.More = &more{Link: p.With("cursor", cursor), Unfinished: len(list.Rows) < rowsPerPage}
	}
	return p.show("customers", "Customers", list)
}

// webhookHealth is the overview's part about customers.
type webhookHealth struct {
	HasCustomers bool
	Disabled     []customerRow
}

func (p *page) webhookHealth() (health webhookHealth, err error) {
	const shown = 5
	first, err := webhooks.ListCustomers(p.Ctx(), p.asApp(), webhooks.CustomerFilter{}, webhooks.Paging{Limit: 1})
	if health.HasCustomers = len(first.Items) > 0; health.HasCustomers {
		health.Disabled, _, err = p.readCustomers(withDisabled, webhooks.Paging{Limit: shown})
	}
	return health, err
}

func listEventTypes(p *page) error {
	paging := webhooks.Paging{Limit: rowsPerPage, Iterator: p.Query("cursor")}
	types, err := webhooks.ListEventTypes(p.Ctx(), p.asApp(), webhooks.EventTypeFilter{WithArchived: true}, paging)
	if err != nil {
		return err
	}
	list := nameList[*webhooks.EventType]{Rows: types.Items}
	if !types.Done {
		list.More = &more{Link: p.With("cursor", types.Iterator)}
	}
	return p.show("event-types", "Event types", list)
}
