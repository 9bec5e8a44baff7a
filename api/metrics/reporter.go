package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/duepost/duepost/internal/stats"
)

// reporter sends series that share some labels.
type reporter struct {
	out    chan<- prometheus.Metric
	labels prometheus.Labels
}

func (r reporter) describe(name, help string, moreLabels ...string) *prometheus.Desc {
	return prometheus.NewDesc("duepost_"+name, help, moreLabels, r.labels)
}

func (r reporter) counter(name, help string, value int64) {
	r.out <- prometheus.MustNewConstMetric(r.describe(name, help), prometheus.CounterValue, float64(value))
}

// counters sends one series for each value of label.
func (r reporter) counters(name, help, label string, values map[string]int64) {
	for labelValue, value := range values {
		r.out <- prometheus.MustNewConstMetric(r.describe(name, help, label), prometheus.CounterValue, float64(value), labelValue)
	}
}

func (r reporter) gauge(name, help string, value float64) {
	r.out <- prometheus.MustNewConstMetric(r.describe(name, help), prometheus.GaugeValue, value)
}

// gauges sends one series for each value of label.
func (r reporter) gauges(name, help, label string, values map[string]int64) {
	for labelValue, value := range values {
		r.out <- prometheus.MustNewConstMetric(r.describe(name, help, label), prometheus.GaugeValue, float64(value), labelValue)
	}
}

func (r reporter) histogram(name, help string, h *stats.Histogram) {
	var total uint64
	buckets := map[float64]uint64{}
	for i, count := range h.Counts {
		if total += uint64(count); i < len(h.Counts)-1 { // the last has no bound
			buckets[stats.BucketBound(i).Seconds()] = total
		}
	}
	r.out <- prometheus.MustNewConstHistogram(r.describe(name, help), total, h.Sum.Seconds(), buckets)
}
