package metrics

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/vector"
)

func reportVectors(ctx context.Context, out chan<- prometheus.Metric, app *apps.App) error {
	indexes, err := vector.Indexes(ctx, app)
	if err != nil {
		return err
	}
	var count, bytes int64
	for _, index := range indexes {
		count, bytes = count+index.Vectors, bytes+index.Bytes
	}
	r := reporter{out, prometheus.Labels{"app": app.Name()}}
	r.gauge("vectors", "Vectors in all of the app's indexes.", float64(count))
	r.gauge("vector_bytes", "What the app's vectors count against its quota.", float64(bytes))
	r.gauge("vector_limit_bytes", "The app's quota for vectors.", float64(app.Quotas().VectorLimit()))
	return nil
}
