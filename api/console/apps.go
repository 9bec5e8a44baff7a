package console

import (
	"strings"

	"github.com/duepost/duepost/internal/admin"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/stats"
)

const appsPath = root + "/admin/apps"

func pathOfApp(name string) string { return appsPath + "/" + escaped(name) }

// appView is an app as the admin's pages show it.
type appView struct {
	admin.App
	// Usage is nil if it cannot be read.
	Usage  *stats.Usage
	Tokens []admin.Token
}

// ActionID names the app in a form, and no later app of the same name.
func (a appView) ActionID() string { return a.Name + " " + a.Incarnation }

// TypedQuotas fill in the dialog that changes them.
func (a appView) TypedQuotas() []string {
	return []string{formatRate(a.Quotas.MessagesPerSecond), formatSize(a.Quotas.StoreBytes), formatSize(a.Quotas.VectorBytes)}
}

// appOfForm returns the name in an ActionID, if the app that the form was made for still has it.
func (p *page) appOfForm(id string) (string, error) {
	name, _, _ := strings.Cut(id, " ")
	app, err := admin.GetApp(p.Ctx(), p.Caller, name)
	if err == nil && (appView{App: app}).ActionID() != id {
		err = apps.Errorf(apps.Conflict, "this form is for an app that has been deleted, and %s is another of the same name: nothing was done", name)
	}
	return name, err
}

func (p *page) withUsage(list ...admin.App) []appView {
	views := make([]appView, len(list))
	for i, usage := range stats.ReadUsages(p.Ctx(), p.Store, list) {
		views[i] = appView{App: list[i], Usage: usage}
	}
	return views
}

func listApps(p *page) error {
	all, err := admin.ListApps(p.Ctx(), p.Caller)
	if err != nil {
		return err
	}
	list := pageOf(p, all, func(app admin.App) string { return app.Name })
	return p.show("apps", "Apps", nameList[appView]{p.withUsage(list.Rows...), list.More})
}

func showApp(p *page) error {
	app, err := admin.GetApp(p.Ctx(), p.Caller, p.Param("app"))
	if err != nil {
		return err
	}
	view := p.withUsage(app)[0]
	if view.Tokens, err = admin.ListTokens(p.Ctx(), p.Caller, app.Name); err != nil {
		return err
	}
	return p.show("app", app.Name, view)
}
