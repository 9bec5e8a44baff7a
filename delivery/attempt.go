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
	request, err := signedRequest(claim, body, time.Now())
	if err != nil {
		return giveUp(err.Error())
	}
	result := c.client.Send(ctx, request)
	if result.Status == 0 && ctx.Err() != nil {
		return &message.Outcome{Verdict: message.HandedBack}
	}
	return judge(claim.Message, &result, time.Now())
}

func giveUp(reason string) *message.Outcome {
	return &message.Outcome{Verdict: message.GiveUp, Response: message.Response{Failure: reason}}
}
