package apply

import (
	"context"
	"strings"

	"github.com/duepost/duepost/internal/alerts"
	"github.com/duepost/duepost/internal/manifest"
	"github.com/duepost/duepost/internal/message"
)

func (a *app) alertKind(entries []*manifest.Alert) *kind {
	return &kind{
		section: "alerts", noun: alerts.Kind, nameKey: "name", limit: alerts.MaxAlerts,
		declared: declare(entries, func(alert *manifest.Alert) *string { return &alert.Name }, a.checkAlert),
		load:     a.loadAlerts,
		remove:   func(ctx context.Context, name string) error { return alerts.Delete(ctx, a.Caller, name) },
	}
}

func (a *app) loadAlerts(ctx context.Context) (map[string]*thing, error) {
	things := map[string]*thing{}
	return things, alerts.Export(ctx, a.App, func(alert *alerts.Alert) error {
		var secrets []string
		if !strings.HasPrefix(alert.To, "mailto:") { // a chat's URL is its password
			secrets = []string{"to"}
		}
		things[alert.Name] = &thing{created: alert.CreatedAt, describe: described(describeAlert(alert.Name, alert.Settings), secrets...)}
		return nil
	})
}

func describeAlert(name string, settings alerts.Settings) *manifest.Alert {
	entry := &manifest.Alert{Name: name, To: settings.To, Format: settings.Format}
	for _, event := range settings.Events {
		entry.Events = append(entry.Events, string(event))
	}
	return entry
}

func (a *app) checkAlert(entry *manifest.Alert, r *report) (any, step) {
	r.add("name", message.CheckName(entry.Name))
	settings := alerts.Settings{To: entry.To, Format: entry.Format}
	for _, event := range entry.Events {
		settings.Events = append(settings.Events, alerts.Event(event))
	}
	stored, err := alerts.Preview(a.Caller, settings)
	r.add("", err)
	return describeAlert(entry.Name, stored), func(ctx context.Context) error {
		_, err := alerts.Put(ctx, a.Caller, entry.Name, settings)
		return err
	}
}
