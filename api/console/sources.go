package console

import (
	"time"

	"github.com/duepost/duepost/internal/sources"
)

const sourcesPath = root + "/sources"

type sourceRow struct {
	*sources.View
	Activity *sources.Activity
}

// Refusing reports whether the latest request was refused, as every one is while the secret is wrong.
func (r sourceRow) Refusing() bool {
	refusals := r.Activity.Refusals
	return len(refusals) > 0 && time.UnixMilli(refusals[0].LastAt).After(r.Activity.LastEventAt)
}

// State says how the source's latest request went.
func (r sourceRow) State() badge {
	switch {
	case r.Refusing():
		return badge{"Refused the last request", "bad"}
	case len(r.Activity.RouteProblems) > 0:
		return badge{"Check its routes", "warn"}
	case r.Activity.LastEventAt.IsZero():
		return badge{"No events yet", "quiet"}
	}
	return badge{"Receiving", "good"}
}

func pathOfSource(name string) string { return sourcesPath + "/" + escaped(name) }

func listSources(p *page) error {
	all, err := sources.List(p.Ctx(), p.Caller)
	if err != nil {
		return err
	}
	views := pageOf(p, all, func(v *sources.View) string { return v.Name })
	list := nameList[sourceRow]{More: views.More}
	for _, view := range views.Rows {
		activity, err := sources.ReadActivity(p.Ctx(), p.App, view.Name)
		if err != nil {
			return err
		}
		list.Rows = append(list.Rows, sourceRow{view, activity})
	}
	return p.show("sources", "Sources", list)
}

func showSource(p *page) error {
	view, err := sources.Get(p.Ctx(), p.Caller, p.Param("name"))
	if err != nil {
		return err
	}
	activity, err := sources.ReadActivity(p.Ctx(), p.App, view.Name)
	if err != nil {
		return err
	}
	return p.show("source", view.Name, struct {
		sourceRow
		Address string
	}{sourceRow{view, activity}, view.URL(p.console.BaseURL, p.App.Name())})
}
