package delivery

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/store"
)

// maxLostLeases stops a message that kills every node that takes it.
const maxLostLeases = 20

// attempt makes one request for a claimed message, judges the answer, and drafts
// the callbacks that it calls for.
func (c *courier) attempt(ctx context.Context, claim *store.Claim) *message.Outcome {
	var outcome *message.Outcome
	body, err := c.app.Body(ctx, &claim.Content)
	switch {
	case errors.Is(err, store.ErrNotFound):
		outcome = giveUp("the message's body is missing from the store")
	case err != nil:
		pause(ctx, storeRetry)
		outcome = &message.Outcome{Verdict: message.HandedBack}
	case claim.LostLeases >= maxLostLeases:
		outcome = giveUp(fmt.Sprintf("%d workers in a row stopped while delivering this message", claim.LostLeases))
	default:
		outcome = c.send(ctx, claim, body)
	}
	addCallbacks(outcome, claim.Message, body)
	return outcome
}

func (c *courier) send(ctx context.Context, claim *store.Claim, body []byte) *message.Outcome {
	start := time.Now()
	request, err := signedRequest(claim, body, start)
	if err != nil {
		return giveUp(err.Error())
	}
	endSpan := c.tracer.Attempt(claim.Message, request.URL.Host, request.Header)
	result := c.client.Send(ctx, request)
	endSpan(result.Status, result.Failure != "")

	if result.Status == 0 && ctx.Err() != nil {
		return &message.Outcome{Verdict: message.HandedBack}
	}
	outcome := judge(claim.Message, &result, time.Now())
	outcome.Took = time.Since(start)
	return outcome
}

func giveUp(reason string) *message.Outcome {
	return &message.Outcome{Verdict: message.GiveUp, Response: message.Response{Failure: reason}}
}
