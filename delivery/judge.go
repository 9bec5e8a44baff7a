package delivery

import (
	"net/http"
	"time"

	"github.com/duepost/duepost/delivery/outbound"
	"github.com/duepost/duepost/internal/backoff"
	"github.com/duepost/duepost/internal/message"
)

// judge turns the result of a request into the attempt's outcome.
func judge(m *message.Message, result *outbound.Result, now time.Time) *message.Outcome {
	outcome := &message.Outcome{
		Contact: contactOf(m, result, now), Incomplete: result.Incomplete,
		Response: message.Response{
			Status: result.Status, Header: message.TextHeader(result.Header), Body: result.Body, Failure: result.Failure, RedirectedTo: result.RedirectedTo,
		},
	}
	if result.Failure == "" {
		outcome.Verdict = message.Succeeded
		return outcome
	}
	outcome.Verdict, outcome.Wait = m.AfterFailure(result.Header, now)
	if outcome.Response.RefusesRetries() {
		outcome.Verdict = message.GiveUp
	}
	return outcome
}

func contactOf(m *message.Message, result *outbound.Result, now time.Time) message.Contact {
	isBusy := result.Status == http.StatusTooManyRequests || result.Status == http.StatusServiceUnavailable
	switch {
	// A workflow's step chooses its own status and wait, and speaks for no other.
	case isBusy && !m.IsOwned() && backoff.HasRetryAfter(result.Header, now):
		return message.Throttled
	case result.Status != 0:
		return message.Answered
	case result.Unreachable:
		return message.Unreachable
	default:
		return message.Silent
	}
}
