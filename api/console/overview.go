package console

import (
	"time"

	"github.com/duepost/duepost/internal/alerts"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/stats"
)

const (
	maxFailingRows = 20
	maxFiringRows  = 5
)

type overview struct {
	stats.Backlog
	Server  apps.ServerStats
	Blocked error
	IsNew   bool // nothing has ever been published

	Firing   []alerts.Trouble
	Charts   []chart
	Failing  []failingRow
	Webhooks webhookHealth
}

// FirstFiring leaves room for the rest of the page.
func (o overview) FirstFiring() []alerts.Trouble { return o.Firing[:min(len(o.Firing), maxFiringRows)] }

type failingRow struct {
	stats.Failing
	endpoint
}

func showOverview(p *page) error {
	totals, backlog, err := stats.Totals(p.Ctx(), p.App)
	if err != nil {
		return err
	}
	view := overview{Backlog: backlog, Server: p.console.Gate.Store.ServerStats(p.Ctx(), p.App)[0], Blocked: p.App.PublishesBlocked(), IsNew: totals.Published == 0}

	axis := timeAxis{period: time.Minute, count: 60}
	if p.field("range") == "day" {
		axis = timeAxis{period: 20 * time.Minute, count: 72}
	}
	axis.start = time.Now().In(p.Zone()).Truncate(axis.period).Add(-axis.period * time.Duration(axis.count-1))
	trend, err := stats.Trend(p.Ctx(), p.App, axis.start, axis.period, axis.count)
	if err != nil {
		return err
	}
	view.Charts = chartsOf(trend, axis)

	failing, err := stats.ListFailing(p.Ctx(), p.App)
	if err != nil {
		return err
	}
	for _, f := range failing {
		// One that is being retried is failing still, however long its backoff.
		if isNow := time.Since(f.Last) < time.Hour || f.Message.NotBefore.After(time.Now()); isNow && len(view.Failing) < maxFailingRows {
			view.Failing = append(view.Failing, failingRow{f, endpointOf(f.Message)})
		}
	}
	if view.Webhooks, err = p.webhookHealth(); err != nil {
		return err
	}
	if view.Firing, err = alerts.Firing(p.Ctx(), p.Caller); err != nil {
		return err
	}
	return p.show("overview", "Overview", view)
}
