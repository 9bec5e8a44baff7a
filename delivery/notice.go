package delivery

import (
	"context"
	"time"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
)

// sendNotice makes an attempt that says nothing about its destination, so that an
// alert that fails is not itself reported as a destination that is down.
func (s *sender) sendNotice(ctx context.Context, claim *queue.Claim, body []byte) *message.Outcome {
	if claim.IsMail() {
		return s.sendMail(ctx, claim, body)
	}
	outcome := s.send(ctx, claim, body)
	outcome.Contact = ""
	return outcome
}

func (s *sender) sendMail(ctx context.Context, claim *queue.Claim, body []byte) *message.Outcome {
	start := time.Now()
	refusals, err := s.mailer.Send(ctx, claim.URL, body)
	outcome := &message.Outcome{Verdict: message.Succeeded, Took: time.Since(start)}
	switch {
	case err == nil:
		outcome.Response.Body = []byte(refusals)
	case ctx.Err() != nil:
		outcome.Verdict = message.HandedBack
	default:
		outcome.Response.Failure = err.Error()
		outcome.Verdict, outcome.Wait = claim.AfterFailure(nil, time.Now())
	}
	return outcome
}
