package metrics

import (
	"context"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/duepost/duepost/internal/alerts"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/sources"
	"github.com/duepost/duepost/internal/stats"
)

// Every label is bounded: apps are configured, and the rest are ours.
func reportApp(ctx context.Context, out chan<- prometheus.Metric, app *apps.App) error {
	r := reporter{out, prometheus.Labels{"app": app.Name()}}
	r.gauge("app_accepting", "0 while the app's publishes are refused for a cause other than its quotas.", oneIf(app.StoreBlocked() == nil))
	r.gauge("app_suspended", "1 while the app is suspended.", oneIf(app.Stopped() != nil))
	reportQuotas(r, app)

	counts, backlog, err := stats.Totals(ctx, app)
	if err != nil {
		return err
	}
	r.counter("messages_published_total", "Messages accepted.", counts.Published)
	r.counter("messages_delivered_total", "Messages delivered, or acknowledged by a consumer.", counts.Delivered)
	r.counter("messages_retried_total", "Failed attempts that led to a retry.", counts.Retried)
	r.counter("messages_dead_lettered_total", "Messages that ran out of attempts.", counts.DeadLettered)
	r.counter("messages_cancelled_total", "Messages cancelled.", counts.Cancelled)
	r.histogram("delivery_duration_seconds", "How long an attempt took.", &counts.Duration)
	r.histogram("delivery_lateness_seconds", "How long after it was due an attempt began.", &counts.Lateness)

	r.gauges("messages", "Unfinished messages.", "state", map[string]int64{"delayed": backlog.Delayed, "due": backlog.Due, "in_flight": backlog.InFlight})
	r.gauge("dead_letters", "Dead letters held.", float64(backlog.DeadLetters))
	r.gauge("oldest_message_age_seconds", "How long the oldest unacknowledged message has been due.", backlog.OldestAge.Seconds())

	r.counter("workflow_runs_started_total", "Workflow runs started, resumed or restarted.", counts.RunsStarted)
	r.counter("workflow_runs_succeeded_total", "Workflow runs that finished.", counts.RunsSucceeded)
	r.counter("workflow_runs_failed_total", "Workflow runs that became dead letters.", counts.RunsFailed)
	r.counter("workflow_runs_cancelled_total", "Workflow runs cancelled.", counts.RunsCancelled)
	r.counter("workflow_steps_total", "Workflow steps submitted.", counts.RunSteps)
	r.counter("workflow_requests_failed_total", "Workflow calls and failure callbacks that ran out of attempts.", counts.RunRequestsFailed)
	r.gauge("workflow_runs", "Workflow runs that have not ended.", float64(backlog.LiveRuns))

	r.counter("webhook_attempts_succeeded_total", "Requests to endpoints that were answered with a 2xx.", counts.WebhookAttemptsSucceeded)
	r.counter("webhook_attempts_failed_total", "Requests to endpoints that were not.", counts.WebhookAttemptsFailed)
	r.counter("webhook_deliveries_failed_total", "Deliveries to endpoints, and manual attempts, that finally failed.", counts.WebhooksFailed)
	r.counter("webhook_endpoints_disabled_total", "Endpoints disabled for a 410 or for days of failures.", counts.EndpointsDisabled)

	received, err := sources.Totals(ctx, app)
	if err != nil {
		return err
	}
	r.counters("source_requests_total", "Requests to sources, other than handshakes.", "outcome", map[string]int64{
		"stored": received.Stored, "duplicate": received.Duplicates, "unmatched": received.Unmatched, "refused": received.Refused,
	})
	r.counter("source_route_errors_total", "Times that a route's expression failed, which made its event a dead letter.", received.RouteErrors)

	firing, err := alerts.CountFiring(ctx, app)
	if err != nil {
		return err
	}
	r.gauges("troubles", "Troubles that are firing.", "event", firing)

	usage, err := app.Usage(ctx)
	if err != nil {
		return err
	}
	r.gauges("app_bytes", "An estimate of the memory that the app holds.", "kind", map[string]int64{
		"pending": usage.Pending, "dead": usage.Dead, "topics": usage.Topics, "values": usage.Values, "history": usage.History, "config": usage.Config,
	})
	return nil
}

func reportQuotas(ofApp reporter, app *apps.App) {
	report := func(quota string, limit, refusals int64) {
		if limit > 0 {
			r := reporter{ofApp.out, prometheus.Labels{"app": app.Name(), "quota": quota}}
			r.gauge("app_quota", "The app's quota.", float64(limit))
			r.counter("app_quota_refusals_total", "Writes that this node refused under the quota.", refusals)
		}
	}
	quotas, refusals := app.Quotas(), app.QuotaRefusals()
	report("messages_per_second", quotas.MessagesPerSecond, refusals.MessagesPerSecond)
	report("store_bytes", quotas.StoreBytes, refusals.StoreBytes)
}

func reportServer(out chan<- prometheus.Metric, v apps.ServerStats) {
	r := reporter{out, prometheus.Labels{"store": "main", "shard": strconv.Itoa(v.Shard)}}
	if v.IsCache {
		r.labels["store"] = "cache"
	}
	if r.gauge("store_up", "Whether the server answers.", oneIf(v.Up)); !v.Up {
		return
	}
	r.gauge("store_memory_bytes", "Memory in use.", float64(v.UsedMemory))
	r.gauge("store_memory_limit_bytes", "The server's memory limit, or its machine's memory if it has none.", float64(v.MaxMemory))
	r.counter("store_evictions_total", "Keys evicted.", v.Evictions)
	r.counter("store_hits_total", "Lookups that found their key.", v.Hits)
	r.counter("store_misses_total", "Lookups that did not.", v.Misses)
	r.gauge("store_clients", "Open connections.", float64(v.Clients))
	if v.SlowLogLength != nil {
		r.gauge("store_slowlog_length", "Entries in the slow log.", float64(*v.SlowLogLength))
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
