package delivery

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/webhooks"
)

// maxLostLeases stops a message that kills every node that takes it.
const maxLostLeases = 20

// Owner stands in for the worker with messages that are part of something larger.
type Owner struct {
	// Attempt may choose the body and the claim's headers, call send or not, and amend
	// the outcome. Before it builds a large body it calls reserve, which waits for the
	// memory. If it fails, the message is handed back.
	Attempt func(ctx context.Context, app *apps.App, claim *queue.Claim, body []byte, reserve func(bytes int) error, send func([]byte) *message.Outcome) (*message.Outcome, error)
	// Finish records the outcome, and reports whether the lease was still held.
	Finish func(context.Context, *apps.App, queue.Lease, *message.Outcome) (held bool, err error)
}

// attempt makes one request for a claimed message, judges the answer, and drafts
// the callbacks that it calls for.
func (s *sender) attempt(ctx context.Context, claim *queue.Claim) *message.Outcome {
	body, err := queue.HeldBody(ctx, s.app, &claim.Content)
	isMissing := errors.Is(err, redisx.ErrNotFound)
	hopeless := whyHopeless(claim, isMissing)
	send := func(body []byte) *message.Outcome {
		if hopeless != "" {
			return giveUp(hopeless)
		}
		if claim.IsNotice() {
			return s.sendNotice(ctx, claim, body)
		}
		return s.send(ctx, claim, body)
	}

	var outcome *message.Outcome
	switch {
	case err != nil && !isMissing:
	case claim.Webhook != nil:
		outcome, err = webhooks.Deliver(ctx, s.app, claim, func(endpoint *webhooks.Endpoint) *message.Outcome {
			if hopeless != "" {
				return giveUp(hopeless)
			}
			return s.sendWebhook(ctx, claim, endpoint, body)
		})
	case claim.IsOwned():
		outcome, err = s.attemptOwned(ctx, claim, body, send)
	default:
		outcome, err = send(body), nil
	}
	if err != nil {
		loop.Sleep(ctx, storeRetry)
		return &message.Outcome{Verdict: message.HandedBack}
	}
	fitResponse(s.app, claim.Message, outcome)
	addCallbacks(outcome, claim.Message, body)
	hideEchoes(outcome, claim.Message)
	return outcome
}

// whyHopeless is empty for a message that may be sent.
func whyHopeless(claim *queue.Claim, isBodyMissing bool) string {
	switch {
	case claim.Damage != "":
		return claim.Damage
	case isBodyMissing:
		return "the message's body is missing from the store"
	case claim.LostLeases >= maxLostLeases:
		return fmt.Sprintf("%d workers in a row stopped while delivering this message", claim.LostLeases)
	}
	return ""
}

// attemptOwned has the owner make the attempt, and counts the body that it builds as in flight.
func (s *sender) attemptOwned(ctx context.Context, claim *queue.Claim, stored []byte, send func([]byte) *message.Outcome) (*message.Outcome, error) {
	held := 0
	defer func() { s.built.Give(held) }()
	reserve := func(bytes int) error {
		err := s.built.Take(ctx, bytes)
		if err == nil {
			held += bytes
		}
		return err
	}
	return s.owner.Attempt(ctx, s.app, claim, stored, reserve, func(body []byte) *message.Outcome {
		built := max(len(body)-len(stored), 0)
		s.built.Charge(built - held)
		held = built
		return send(body)
	})
}

func (s *sender) send(ctx context.Context, claim *queue.Claim, body []byte) *message.Outcome {
	start := time.Now()
	request, err := signedRequest(claim, body, start)
	if err != nil {
		return giveUp(err.Error())
	}
	endSpan := s.tracer.Attempt(claim.Message, request.URL.Host, request.Header)
	result, err := s.authn.Send(ctx, claim.CredentialsVersion, request)
	endSpan(result.Status, err != nil || result.Failure != "")

	if err != nil || result.Status == 0 && ctx.Err() != nil {
		loop.Sleep(ctx, storeRetry)
		return &message.Outcome{Verdict: message.HandedBack}
	}
	outcome := judge(claim.Message, &result, time.Now())
	outcome.Took = time.Since(start)
	return outcome
}

func giveUp(reason string) *message.Outcome {
	return &message.Outcome{Verdict: message.GiveUp, Response: message.Response{Failure: reason}}
}
