package webhooks

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/backoff"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/redisx/batch"
)

const (
	// maxFailingTime is how long an endpoint may go on with only failures.
	maxFailingTime = 5 * 24 * time.Hour
	// failuresToReport is the failed attempt at which the app hears that a delivery is failing.
	failuresToReport = 4
)

var finishes = queue.GroupCommit[*ending, redisx.Rejection](redisx.Script{Name: "finish_deliveries"}, queue.FinishGather)

// ending is how an attempt ended, as lua/finish_deliveries.lua takes it.
type ending struct {
	queue.Attempt `msgpack:",inline"`
	Cancels       bool `msgpack:"cancels,omitempty"`
	// SentAt is the webhook's time, and Was the status that its delivery has been counted under, if any.
	SentAt   int64                `msgpack:"sent_at"`
	Was      string               `msgpack:"was,omitempty"`
	Notices  []queue.EncodedDraft `msgpack:"notices,omitempty"`
	Disables *disabling           `msgpack:"disables,omitempty"`

	size batch.Size
}

// disabling says what was read in deciding to disable an endpoint.
type disabling struct {
	Version      int64 `msgpack:"version"`
	FailingSince int64 `msgpack:"failing_since,omitempty"`
	IsGone       bool  `msgpack:"is_gone,omitempty"`
}

// Finish is queue.Finish for an outcome of Deliver. The same step records the endpoint's
// health and counts, disables it if that is due, and sends the operational webhooks.
func Finish(ctx context.Context, app *apps.App, claim *queue.Claim, outcome *message.Outcome) (held bool, err error) {
	return queue.FinishWith(ctx, app, claim.Lease, outcome, MaxResponseBytes, func(attempt *queue.Attempt, size batch.Size) error {
		for {
			e := &ending{Attempt: *attempt, size: size}
			if err := e.complete(ctx, app, claim.Message, outcome); err != nil {
				return err
			}
			rejection, err := finishes.Of(app).Do(ctx, e, e.size)
			if err = cmp.Or(err, queue.Reasons.Err(rejection)); !errors.Is(err, redisx.ErrChanged) {
				return err
			}
		}
	})
}

func (e *ending) complete(ctx context.Context, app *apps.App, m *message.Message, outcome *message.Outcome) error {
	e.SentAt, e.Was = timeOfWebhook(m.Webhook.ID).UnixMilli(), countedAs(m)
	_, e.Cancels = outcome.ForOwner.(unwanted)
	to, isAttempt := outcome.ForOwner.(attempted)
	if !isAttempt {
		return nil
	}
	if eventType := attemptEventType(m, outcome); eventType != "" {
		if err := e.notify(ctx, app, to.customer, eventType, newAttemptEvent(to, m.Webhook, &outcome.Response)); err != nil {
			return err
		}
	}
	if isGone := outcome.Response.Status == http.StatusGone; isGone || isExhausted(m, outcome) {
		return e.disableIfDue(ctx, app, to, isGone)
	}
	return nil
}

func isExhausted(m *message.Message, outcome *message.Outcome) bool {
	return outcome.Verdict == message.GiveUp && m.Retried >= backoff.WebhookRetries
}

// disableIfDue reads the endpoint again, as its owner may have mended it during the request.
func (e *ending) disableIfDue(ctx context.Context, app *apps.App, to attempted, isGone bool) error {
	customer, endpoint, err := readEndpoint(ctx, app, to.customer.ID, to.endpoint.ID)
	if errors.Is(err, redisx.ErrNotFound) || errors.Is(err, redisx.ErrDamaged) {
		return nil
	} else if err != nil {
		return err
	}
	since := endpoint.Health.FailingSince
	hasFailedTooLong := since != 0 && time.Since(time.UnixMilli(since)) >= maxFailingTime
	if endpoint.Disabled || endpoint.URL != to.endpoint.URL || (!isGone && !hasFailedTooLong) {
		return nil
	}
	e.Disables = &disabling{Version: customer.version, FailingSince: since, IsGone: isGone}
	return e.notify(ctx, app, customer, "endpoint.disabled", newDisabledEvent(customer, endpoint))
}

// notify adds an operational webhook, unless it would be about an operational endpoint, and so might never end.
func (e *ending) notify(ctx context.Context, app *apps.App, about *Customer, eventType string, data any) error {
	if about.ID == Operator {
		return nil
	}
	drafts, size, err := operationalDrafts(ctx, app, eventType, data)
	e.Notices = append(e.Notices, drafts...)
	e.size.Count += size.Count
	e.size.Bytes += size.Bytes
	return err
}
