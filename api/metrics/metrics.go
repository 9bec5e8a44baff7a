// Package metrics serves Prometheus's format. The apps' series come from the
// store at each scrape, so every node reports the same ones.
package metrics

import (
	"context"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sync/errgroup"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/history"
)

const (
	// readsAtOnce leaves most of the store's connections to the real work.
	readsAtOnce = 4
	// scrapeTimeout is below Prometheus's own, so that a hanging store is reported as down.
	scrapeTimeout = 5 * time.Second
)

// Mount adds /metrics to root.
func Mount(root gin.IRoutes, gate *route.Gate) {
	root.GET("/metrics", gate.Require(auth.Metrics|auth.Read, func(c *route.Call) error {
		registry, apps := prometheus.NewRegistry(), []*apps.App{c.App}
		if c.Token.Can(auth.Metrics) {
			apps = gate.Store.Apps()
			registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
		}
		ctx, cancel := context.WithTimeout(c.Ctx(), scrapeTimeout)
		defer cancel()
		registry.MustRegister(&scrape{ctx, gate.Store, apps, gate.HistoryRetention})
		promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(c.Writer, c.Request)
		return nil
	}))
}

// scrape is the collector for one request.
type scrape struct {
	ctx       context.Context
	store     *apps.Store
	apps      []*apps.App
	retention time.Duration
}

// Describe says nothing, as describing would read the store a second time.
func (*scrape) Describe(chan<- *prometheus.Desc) {}

// Collect reports what it can: a store that is down is when a scrape matters most.
func (s *scrape) Collect(out chan<- prometheus.Metric) {
	var reading errgroup.Group
	reading.SetLimit(readsAtOnce)
	reading.Go(func() error {
		for _, server := range s.store.ServerStats(s.ctx, s.apps...) {
			reportServer(out, server)
		}
		return nil
	})
	for _, app := range s.apps {
		reading.Go(func() error { return reportApp(s.ctx, out, app) })
	}
	reading.Go(func() error { return reportBackup(s.ctx, out, s.store) })
	database := history.ReadDatabase(s.ctx, s.store)
	reportDatabase(out, database)
	for _, app := range s.apps {
		reading.Go(func() error { return reportHistory(s.ctx, out, app, s.retention, database) })
		if database != nil && database.Up {
			reading.Go(func() error { return reportVectors(s.ctx, out, app) })
		}
	}
	_ = reading.Wait() // the store has logged the cause, and duepost_store_up shows it
	reporter{out: out}.gauge("scrape_incomplete", "1 if this scrape ran out of time, and left apps out.", oneIf(s.ctx.Err() != nil))
}
