package native

import (
	"errors"
	"net/http"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/alerts"
	"github.com/duepost/duepost/internal/queue"
)

type alertJSON struct {
	Name      string         `json:"name"`
	To        string         `json:"to"`
	Format    string         `json:"format"`
	Events    []alerts.Event `json:"events"`
	CreatedAt int64          `json:"createdAt"`
	UpdatedAt int64          `json:"updatedAt"`
}

type troubleJSON struct {
	Event   alerts.Event `json:"event"`
	Summary string       `json:"summary"`
	Count   int64        `json:"count"`
	Example string       `json:"example,omitempty"`
	Link    string       `json:"link"`
	Since   int64        `json:"since"`
}

func renderAlert(_ *route.Call, a *alerts.Alert) (alertJSON, error) {
	events := append([]alerts.Event{}, a.Events...) // never null
	return alertJSON{a.Name, a.To, a.Format, events, a.CreatedAt.UnixMilli(), a.UpdatedAt.UnixMilli()}, nil
}

func renderTrouble(c *route.Call, t alerts.Trouble) (troubleJSON, error) {
	return troubleJSON{t.Event, t.Summary, t.Count, t.Example, alerts.Link(c.App, t.Path), t.Since.UnixMilli()}, nil
}

func listAlerts(c *route.Call) error {
	all, err := alerts.List(c.Ctx(), c.Caller)
	if err != nil {
		return err
	}
	return route.StreamPage(c, "alerts", queue.Page[*alerts.Alert]{Items: all}, renderAlert)
}

func getAlert(c *route.Call) error {
	alert, err := alerts.Get(c.Ctx(), c.Caller, c.Param("alert"))
	return route.One(c, alert, err, renderAlert)
}

func putAlert(c *route.Call) error {
	var settings alerts.Settings
	if err := c.BindBody(&settings); err != nil {
		return err
	}
	alert, err := alerts.Put(c.Ctx(), c.Caller, c.Param("alert"), settings)
	return route.One(c, alert, err, renderAlert)
}

func deleteAlert(c *route.Call) error {
	return c.Done(alerts.Delete(c.Ctx(), c.Caller, c.Param("alert")))
}

func testAlert(c *route.Call) error {
	result, err := alerts.Test(c.Ctx(), c.Caller, c.Param("alert"))
	if errors.Is(err, alerts.ErrTooManyTests) {
		c.Header("Retry-After", "60")
		return route.Errorf(http.StatusTooManyRequests, "%v", err)
	}
	return route.One(c, result, err, func(_ *route.Call, r alerts.TestResult) (alerts.TestResult, error) { return r, nil })
}

func listTroubles(c *route.Call) error {
	firing, err := alerts.Firing(c.Ctx(), c.Caller)
	if err != nil {
		return err
	}
	return route.StreamPage(c, "troubles", queue.Page[alerts.Trouble]{Items: firing}, renderTrouble)
}
