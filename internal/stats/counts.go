package stats

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/apps"
)

// Counts is what has happened to an app's messages.
type Counts struct {
	Published, Delivered, Retried, DeadLettered, Cancelled int64
	// Lateness runs from a message falling due to its attempt's start, and
	// Duration from there to the attempt's end. Neither counts pulled messages.
	Lateness, Duration Histogram

	RunsStarted, RunsSucceeded, RunsFailed, RunsCancelled, RunSteps int64
	// RunRequestsFailed counts calls and failure callbacks, which make no dead letter.
	RunRequestsFailed int64
	// WebhooksFailed counts the deliveries to customers, and the manual attempts, that have finally failed.
	WebhooksFailed int64

	WebhookAttemptsSucceeded, WebhookAttemptsFailed, EndpointsDisabled int64
}

// Histogram counts durations in buckets that double, from a millisecond to over
// a day. The last takes all that is longer.
type Histogram struct {
	Counts [29]int64
	Sum    time.Duration
}

// BucketBound is the longest duration that a bucket counts.
func BucketBound(bucket int) time.Duration {
	return time.Millisecond << bucket
}

// byName returns the counts by the names that scripts give them.
func (t *Counts) byName() map[string]*int64 {
	return map[string]*int64{
		"published": &t.Published, "delivered": &t.Delivered, "retried": &t.Retried, "dead": &t.DeadLettered, "cancelled": &t.Cancelled,
		"runs_started": &t.RunsStarted, "runs_succeeded": &t.RunsSucceeded, "runs_failed": &t.RunsFailed, "runs_cancelled": &t.RunsCancelled,
		"run_steps": &t.RunSteps, "run_requests_failed": &t.RunRequestsFailed, "webhooks_failed": &t.WebhooksFailed,
		"webhook_attempts_succeeded": &t.WebhookAttemptsSucceeded, "webhook_attempts_failed": &t.WebhookAttemptsFailed, "endpoints_disabled": &t.EndpointsDisabled,
	}
}

// newCounts reads the fields and values that the engine's lua/lib/counts.lua writes.
func newCounts(pairs []string) (t Counts) {
	counts := t.byName()
	histograms := map[string]*Histogram{"lateness": &t.Lateness, "duration": &t.Duration}
	for i := 0; i < len(pairs); i += 2 {
		value, _ := strconv.ParseInt(pairs[i+1], 10, 64) // HINCRBY wrote it
		if name, field, _ := strings.Cut(pairs[i], ":"); histograms[name] != nil {
			histograms[name].read(field, value)
		} else if counts[name] != nil {
			*counts[name] = value
		}
	}
	return t
}

func (h *Histogram) read(field string, value int64) {
	if bucket, err := strconv.Atoi(field); err == nil {
		h.Counts[min(bucket, len(h.Counts)-1)] += value
	} else {
		h.Sum = time.Duration(value) * time.Millisecond
	}
}

func (t *Counts) unfinished() int64 {
	return t.Published - t.Delivered - t.DeadLettered - t.RunRequestsFailed - t.WebhooksFailed - t.Cancelled
}

// Add adds other to these counts, a number of times that may be negative.
func (t *Counts) Add(other *Counts, times int64) {
	others := other.byName()
	for name, count := range t.byName() {
		*count += times * *others[name]
	}
	t.Lateness.add(&other.Lateness, times)
	t.Duration.add(&other.Duration, times)
}

func (h *Histogram) add(other *Histogram, times int64) {
	for bucket, count := range other.Counts {
		h.Counts[bucket] += times * count
	}
	h.Sum += time.Duration(times) * other.Sum
}

// Quantile returns the bound of the bucket that holds a quantile, or zero if there are no counts.
func (h *Histogram) Quantile(quantile float64) time.Duration {
	var total, below int64
	for _, count := range h.Counts {
		total += count
	}
	for bucket, count := range h.Counts {
		if below += count; count > 0 && float64(below) >= quantile*float64(total) {
			return BucketBound(bucket)
		}
	}
	return 0
}

// Backlog is what an app has yet to finish.
type Backlog struct {
	// Delayed messages wait out a delay or a backoff. Due ones wait for a worker, a
	// consumer, or a slot in a lane.
	Delayed, Due, InFlight int64
	DeadLetters, LiveRuns  int64
	// OldestAge is how long the longest-waiting message has been due.
	OldestAge time.Duration
}

// Totals returns the app's counts and backlog, as of one moment.
func Totals(ctx context.Context, app *apps.App) (Counts, Backlog, error) {
	var read struct {
		Counts      []string `msgpack:"counts"`
		Timers      int64    `msgpack:"timers"`
		Leases      int64    `msgpack:"leases"`
		Pulled      int64    `msgpack:"pulled"`
		DeadLetters int64    `msgpack:"dead_letters"`
		LiveRuns    int64    `msgpack:"live_runs"`
		OldestAge   int64    `msgpack:"oldest_age"`
	}
	err := app.RunScript(ctx, readBacklogScript, nil, &read)

	t := newCounts(read.Counts)
	b := Backlog{
		Delayed:     max(read.Timers-read.Pulled, 0), // a consumer's lease is a timer
		InFlight:    read.Leases + read.Pulled,
		DeadLetters: read.DeadLetters,
		LiveRuns:    read.LiveRuns,
		OldestAge:   time.Duration(read.OldestAge) * time.Millisecond,
	}
	b.Due = max(t.unfinished()-b.Delayed-b.InFlight, 0)
	return t, b, err
}
