package console

import (
	"slices"

	"github.com/duepost/duepost/internal/alerts"
)

const (
	alertsPath    = root + "/alerts"
	newAlertTitle = "New alert"
)

var alertLabels = map[string]string{"to": "Send to", "format": "Format", "events": "Events"}

var eventMeanings = map[alerts.Event]string{
	alerts.DeadLetters:      "Messages have run out of attempts",
	alerts.ScheduleFailed:   "A schedule has failed, or is held back",
	alerts.RunFailed:        "A workflow run has failed",
	alerts.DestinationDown:  "A destination fails every attempt",
	alerts.EndpointDisabled: "A customer's endpoint was disabled for failing",
	alerts.SourceRefusing:   "A source is refusing signatures",
	alerts.BacklogOld:       "Due messages have waited too long",
	alerts.QuotaReached:     "The app has reached a quota",
	alerts.TokenExpiring:    "A token is about to expire",
}

type alertsView struct {
	Firing []alerts.Trouble
	Alerts []*alerts.Alert
}

// alertForm never holds an address that was typed, since a chat's URL is its secret.
type alertForm struct {
	Name, Format string
	// Shown is the stored address, masked. It is empty for a new alert.
	Shown string
	// Retype means that a refused form has lost its address.
	Retype bool
	chosen []alerts.Event
}

type eventChoice struct {
	Event     alerts.Event
	Meaning   string
	IsChecked bool
}

// Events are the form's checkboxes.
func (f alertForm) Events() (choices []eventChoice) {
	for _, event := range alerts.Events {
		choices = append(choices, eventChoice{event, eventMeanings[event], slices.Contains(f.chosen, event)})
	}
	return choices
}

// Formats are those that a URL can take.
func (alertForm) Formats() []string { return []string{"slack", "discord", "json"} }

func listAlerts(p *page) (err error) {
	var view alertsView
	if view.Firing, err = alerts.Firing(p.Ctx(), p.Caller); err != nil {
		return err
	}
	if view.Alerts, err = alerts.List(p.Ctx(), p.Caller); err != nil {
		return err
	}
	return p.show("alerts", "Alerts", view)
}

func showAlertForm(p *page) error {
	return p.show("alert-form", newAlertTitle, alertForm{})
}

func createAlert(p *page) error {
	settings, form := p.postedAlert()
	if _, err := alerts.Create(p.Ctx(), p.Caller, form.Name, settings); err != nil {
		return p.showAgain("alert-form", newAlertTitle, form, relabelled(err, alertLabels))
	}
	return p.finish(alertsPath, "The alert is added. Send a test to see that it arrives.", nil)
}

func showAlert(p *page) error {
	alert, err := alerts.Get(p.Ctx(), p.Caller, p.Param("name"))
	if err != nil {
		return err
	}
	return p.show("alert-form", "Edit "+alert.Name, alertForm{Shown: alert.To, chosen: alert.Events})
}

func editAlert(p *page) error {
	alert, err := alerts.Get(p.Ctx(), p.Caller, p.Param("name"))
	if err != nil {
		return err
	}
	settings, form := p.postedAlert()
	if _, err := alerts.Put(p.Ctx(), p.Caller, alert.Name, settings); err != nil {
		form.Shown = alert.To
		return p.showAgain("alert-form", "Edit "+alert.Name, form, relabelled(err, alertLabels))
	}
	return p.finish(alertsPath, "The alert is saved.", nil)
}

// postedAlert returns what was sent, and the form to show if that is refused.
func (p *page) postedAlert() (alerts.Settings, alertForm) {
	settings := alerts.Settings{To: p.field("to"), Format: p.field("format")}
	for _, event := range alerts.Events {
		if p.field(string(event)) != "" {
			settings.Events = append(settings.Events, event)
		}
	}
	return settings, alertForm{Name: p.field("name"), Format: settings.Format, Retype: settings.To != "", chosen: settings.Events}
}
