package console

import (
	"time"

	"github.com/duepost/duepost/internal/store"
)

const maxFailingShown = 20

type overview struct {
	store.Backlog
	Server  store.Vitals
	Refusal error
	IsNew   bool // nothing has ever been published

	Charts  []chart
	Failing []failingRow
}

type failingRow struct {
	store.Failing
	endpoint
}

func showOverview(p *page) error {
	tally, backlog, err := p.App.Totals(p.Ctx())
	if err != nil {
		return err
	}
	view := overview{Backlog: backlog, Server: p.console.Gate.Store.Vitals(p.Ctx(), p.App)[0], Refusal: p.App.Refusal(), IsNew: tally.Published == 0}

	axis := timeAxis{period: time.Minute, count: 60}
	if p.field("range") == "day" {
		axis = timeAxis{period: 20 * time.Minute, count: 72}
	}
	axis.start = time.Now().Truncate(axis.period).Add(-axis.period * time.Duration(axis.count-1))
	trend, err := p.App.Trend(p.Ctx(), axis.start, axis.period, axis.count)
	if err != nil {
		return err
	}
	view.Charts = chartsOf(trend, axis)

	failing, err := p.App.Failing(p.Ctx())
	if err != nil {
		return err
	}
	for _, f := range failing {
		// One that is being retried is failing still, however long its backoff.
		if isNow := time.Since(f.Last) < time.Hour || f.Message.NotBefore.After(time.Now()); isNow && len(view.Failing) < maxFailingShown {
			view.Failing = append(view.Failing, failingRow{f, endpointOf(f.Message)})
		}
	}
	return p.show("overview", "Overview", view)
}
