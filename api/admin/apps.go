package admin

import (
	"cmp"
	"encoding/json"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/admin"
	"github.com/duepost/duepost/internal/stats"
)

type appJSON struct {
	Name            string      `json:"name"`
	State           admin.State `json:"state"`
	CreatedAt       int64       `json:"createdAt,omitempty"`
	FromEnvironment bool        `json:"fromEnvironment"`
	Quotas          quotasJSON  `json:"quotas"`
	// Usage is nil if it cannot be read, which must not hide the app or the others.
	Usage *stats.Usage `json:"usage,omitempty"`
}

type quotasJSON struct {
	MessagesPerSecond int64 `json:"messagesPerSecond,omitempty"`
	StoreBytes        int64 `json:"storeBytes,omitempty"`
	VectorBytes       int64 `json:"vectorBytes,omitempty"`
}

func renderApp(c *route.Call, app admin.App) (appJSON, error) {
	return describeApps(c, app)[0], nil
}

func describeApps(c *route.Call, list ...admin.App) []appJSON {
	described := make([]appJSON, len(list))
	usages := stats.ReadUsages(c.Ctx(), c.Store, list)
	for i, app := range list {
		described[i] = appJSON{Name: app.Name, State: app.State, CreatedAt: unixMilli(app.CreatedAt), FromEnvironment: app.FromEnvironment, Quotas: quotasJSON(app.Quotas)}
		described[i].Usage = usages[i]
	}
	return described
}

func createApp(c *route.Call) error {
	var in struct {
		Name   string          `json:"name"`
		Quotas json.RawMessage `json:"quotas"`
	}
	if err := c.BindBody(&in); err != nil {
		return err
	}
	given, err := readQuotas(in.Quotas)
	if err != nil {
		return err
	}
	none := new(int64)
	quotas := admin.Quotas{MessagesPerSecond: *cmp.Or(given.MessagesPerSecond, none), StoreBytes: *cmp.Or(given.StoreBytes, none), VectorBytes: *cmp.Or(given.VectorBytes, none)}
	app, err := admin.CreateApp(c.Ctx(), c.Caller, in.Name, quotas)
	return route.One(c, app, err, renderApp)
}

func listApps(c *route.Call) error {
	all, err := admin.ListApps(c.Ctx(), c.Caller)
	if err != nil {
		return err
	}
	page, err := pageOf(c, all, func(app admin.App) string { return app.Name })
	if err != nil {
		return err
	}
	return c.OK(struct {
		Apps   []appJSON `json:"apps"`
		Cursor string    `json:"cursor,omitempty"`
	}{describeApps(c, page.Items...), page.Cursor})
}

func getApp(c *route.Call) error {
	app, err := admin.GetApp(c.Ctx(), c.Caller, c.Param("app"))
	return route.One(c, app, err, renderApp)
}

func updateApp(c *route.Call) error {
	var in struct {
		Quotas    json.RawMessage `json:"quotas"`
		Suspended *bool           `json:"suspended"`
	}
	if err := c.BindBody(&in); err != nil {
		return err
	}
	changes, err := readQuotas(in.Quotas)
	if err != nil {
		return err
	}
	changes.Suspended = in.Suspended
	app, err := admin.UpdateApp(c.Ctx(), c.Caller, c.Param("app"), changes)
	return route.One(c, app, err, renderApp)
}

func deleteApp(c *route.Call) error {
	_, err := admin.DeleteApp(c.Ctx(), c.Caller, c.Param("app"))
	return c.Done(err)
}
