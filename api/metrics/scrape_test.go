package metrics

import (
	"context"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/testkit/fixture"
)

func TestAScrapeSaysWhenItHasLeftAppsOut(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	gauges := func(ctx context.Context) map[string]float64 {
		registry := prometheus.NewRegistry()
		registry.MustRegister(&scrape{ctx: ctx, store: f.Store(), apps: []*apps.App{f.App}})
		families, err := registry.Gather()
		require.NoError(t, err)
		values := map[string]float64{}
		for _, family := range families {
			values[family.GetName()] = family.GetMetric()[0].GetGauge().GetValue()
		}
		return values
	}
	late, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()

	assert.Subset(t, gauges(t.Context()), map[string]float64{"duepost_scrape_incomplete": 0, "duepost_dead_letters": 0})
	assert.Subset(t, gauges(late), map[string]float64{"duepost_scrape_incomplete": 1})
}
