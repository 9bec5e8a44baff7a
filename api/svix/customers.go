package svix

import (
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/webhooks"
)

// No endpoint is Svix Play's to duepost, so the last of these has nothing to leave out.
var customerFilters = parameters{"exclude_apps_with_no_endpoints", "exclude_apps_with_disabled_endpoints", "exclude_apps_with_svix_play_endpoints"}

type customerJSON struct {
	ID           string            `json:"id"`
	Name         string            `json:"name"`
	UID          string            `json:"uid,omitempty"`
	ThrottleRate int               `json:"throttleRate,omitempty"`
	RateLimit    int               `json:"rateLimit,omitempty"`
	Metadata     map[string]string `json:"metadata"`
	CreatedAt    time.Time         `json:"createdAt"`
	UpdatedAt    time.Time         `json:"updatedAt"`
}

func toCustomerJSON(c *webhooks.Customer) customerJSON {
	return customerJSON{c.ID, c.Name, c.UID, c.ThrottleRate, c.ThrottleRate, orEmpty(c.Metadata), c.CreatedAt.UTC(), c.UpdatedAt.UTC()}
}

func readCustomer(body object, s *webhooks.CustomerSettings, isWhole bool) error {
	return body.read(into("name", &s.Name).requiredIf(isWhole), nonZero("uid", &s.UID),
		nonZero("throttleRate", &s.ThrottleRate).orOlderName(), into("metadata", &s.Metadata))
}

func listCustomers(c *call) (reply, error) {
	var filter webhooks.CustomerFilter
	if c.query.flag("exclude_apps_with_no_endpoints", false) {
		filter.Without |= webhooks.NoEndpoints
	}
	if c.query.flag("exclude_apps_with_disabled_endpoints", false) {
		filter.Without |= webhooks.AllDisabled
	}
	c.query.flag("exclude_apps_with_svix_play_endpoints", false)
	return list(c, toCustomerJSON, func(paging webhooks.Paging) (webhooks.Page[*webhooks.Customer], error) {
		return webhooks.ListCustomers(c.ctx, c.caller, filter, paging)
	})
}

func createCustomer(c *call) (reply, error) {
	var settings webhooks.CustomerSettings
	mayExist := c.query.flag("get_if_exists", false)
	if err := errors.Join(c.query.err, readCustomer(c.body, &settings, true)); err != nil {
		return reply{}, err
	}
	if mayExist {
		customer, isNew, err := webhooks.GetOrCreateCustomer(c.ctx, c.caller, settings)
		return answer(createdOrOK(isNew), customer, err, toCustomerJSON)
	}
	customer, err := webhooks.CreateCustomer(c.ctx, c.caller, settings)
	return answer(http.StatusCreated, customer, err, toCustomerJSON)
}

func getCustomer(c *call) (reply, error) {
	customer, err := webhooks.GetCustomer(c.ctx, c.caller, c.customer())
	return answer(http.StatusOK, customer, err, toCustomerJSON)
}

func putCustomer(c *call) (reply, error) {
	var settings webhooks.CustomerSettings
	if err := readCustomer(c.body, &settings, true); err != nil {
		return reply{}, err
	}
	customer, isNew, err := webhooks.PutCustomer(c.ctx, c.caller, c.customer(), settings)
	return answer(createdOrOK(isNew), customer, err, toCustomerJSON)
}

func patchCustomer(c *call) (reply, error) {
	change := func(s *webhooks.CustomerSettings) error { return readCustomer(c.body, s, false) }
	if err := change(new(webhooks.CustomerSettings)); err != nil {
		return reply{}, err
	}
	customer, err := webhooks.UpdateCustomer(c.ctx, c.caller, c.customer(), change)
	return answer(http.StatusOK, customer, err, toCustomerJSON)
}

func deleteCustomer(c *call) (reply, error) {
	return noContent, webhooks.DeleteCustomer(c.ctx, c.caller, c.customer())
}

// impliedCustomer is the customer that a call about something else may create.
type impliedCustomer struct {
	settings *webhooks.CustomerSettings
}

func (i *impliedCustomer) field() field {
	return nested("application", func(body object) error {
		i.settings = new(webhooks.CustomerSettings)
		return readCustomer(body, i.settings, true)
	})
}

// withCustomer runs an operation. If the customer is missing, it creates the implied one and runs it again.
func withCustomer[T any](c *call, implied impliedCustomer, operation func() (T, error)) (result T, err error) {
	if implied.settings != nil && implied.settings.UID != c.customer() {
		return result, newMistake("must be the uid that is in the path", "body", "application", "uid")
	}
	if result, err = operation(); implied.settings == nil || !errors.Is(err, redisx.ErrNotFound) {
		return result, err
	}
	_, _, err = webhooks.GetOrCreateCustomer(c.ctx, c.caller, *implied.settings)
	if m := c.mistakeIn(err); m != nil {
		m.Place = slices.Insert(m.Place, 1, "application")
		return result, m
	} else if err != nil {
		return result, err
	}
	return operation()
}
