package webhooks

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/destination"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

// The limits on one attempt.
const (
	AttemptTimeout = 15 * time.Second
	// MaxResponseBytes is how much of a response's body is kept.
	MaxResponseBytes = 20_000
)

const attemptPrefix = "atmpt_"

// attempted is what Deliver tells Finish of an attempt: whom it was for, as they were then.
type attempted struct {
	customer *Customer
	endpoint *Endpoint
}

// unwanted tells Finish to cancel a delivery.
type unwanted struct{}

// Deliver has send make one attempt at a claimed delivery, to its endpoint as that is
// at this moment, unless it is to get nothing more. An error is the store's, and spends no retry.
func Deliver(ctx context.Context, app *apps.App, claim *queue.Claim, send func(*Endpoint) *message.Outcome) (*message.Outcome, error) {
	link := claim.Webhook
	customer, endpoint, err := readEndpoint(ctx, app, link.Customer, link.Endpoint)
	switch {
	case errors.Is(err, redisx.ErrNotFound):
		return &message.Outcome{Verdict: message.HandedBack, ForOwner: unwanted{}}, nil
	case errors.Is(err, redisx.ErrDamaged):
		app.ReportDamage(err)
		return unsent("", "the endpoint's settings could not be read"), nil
	case err != nil:
		return nil, err
	// These have failed before, or nobody chose to miss them, so they must stay recoverable.
	case endpoint.Health.DisabledBy == DisabledByFailures, endpoint.Disabled && (claim.Retried > 0 || replacesFailure(claim.Message)):
		return unsent(endpoint.URL, "the endpoint was disabled"), nil
	case endpoint.Disabled:
		return &message.Outcome{Verdict: message.HandedBack, ForOwner: unwanted{}}, nil
	}

	outcome := send(endpoint)
	identify(outcome, endpoint.URL)
	if outcome.Contact != "" {
		outcome.ForOwner = attempted{customer, endpoint}
	}
	return outcome, nil
}

func timeOfAttempt(id string) time.Time {
	return message.TimeOfID(strings.TrimPrefix(id, attemptPrefix))
}

// unsent fails a delivery without a request.
func unsent(url, reason string) *message.Outcome {
	outcome := &message.Outcome{Verdict: message.GiveUp, Response: message.Response{Failure: "not sent: " + reason}}
	identify(outcome, url)
	return outcome
}

func identify(outcome *message.Outcome, url string) {
	response := &outcome.Response
	response.AttemptID, response.URL, response.Took = newID(attemptPrefix), destination.Mask(url), outcome.Took
}
