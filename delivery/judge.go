package delivery

import (
	"strings"
	"time"

	"github.com/duepost/duepost/delivery/outbound"
	"github.com/duepost/duepost/internal/backoff"
	"github.com/duepost/duepost/internal/message"
)

// statusNonRetryable, with its header, is how a receiver says "never again".
const statusNonRetryable = 489

// judge is the retry policy.
func judge(m *message.Message, result *outbound.Result, now time.Time) *message.Outcome {
	outcome := &message.Outcome{
		Contact:  contactOf(result),
		Response: message.Response{Status: result.Status, Header: result.Header, Body: result.Body, Failure: result.Failure},
	}
	switch {
	case result.Failure == "":
		outcome.Verdict = message.Succeeded
	case m.Retried >= m.Retries || refusesRetries(result):
		outcome.Verdict = message.GiveUp
	default:
		outcome.Verdict = message.TryAgain
		outcome.Wait = backoff.Wait(m.Retried, m.RetryDelay, result.Header, now)
	}
	return outcome
}

func contactOf(result *outbound.Result) message.Contact {
	switch {
	case result.Status != 0:
		return message.Answered
	case result.Unreachable:
		return message.Unreachable
	default:
		return message.Silent
	}
}

func refusesRetries(result *outbound.Result) bool {
	return result.Status == statusNonRetryable && strings.EqualFold(result.Header.Get("Upstash-NonRetryable-Error"), "true")
}
