package webhooks

import (
	"time"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// attemptEvent is the data of an operational webhook about an attempt.
type attemptEvent struct {
	Customer    string `json:"appId"`
	CustomerUID string `json:"appUid,omitempty"`
	Endpoint    string `json:"endpointId"`
	Webhook     string `json:"msgId"`
	EventID     string `json:"msgEventId,omitempty"`
	LastAttempt struct {
		ID     string    `json:"id"`
		Status int       `json:"responseStatusCode"`
		Time   time.Time `json:"timestamp"`
	} `json:"lastAttempt"`
}

// attemptEventType names the operational webhook that an attempt calls for, if any.
// A manual one calls for none, as it has no retries to count.
func attemptEventType(m *message.Message, outcome *message.Outcome) string {
	switch {
	case isExhausted(m, outcome):
		return "message.attempt.exhausted"
	case outcome.Verdict == message.TryAgain && m.Retried+1 == failuresToReport:
		return "message.attempt.failing"
	case outcome.Verdict == message.Succeeded && m.Retried >= failuresToReport:
		return "message.attempt.recovered"
	}
	return ""
}

func newAttemptEvent(to attempted, link *message.WebhookLink, response *message.Response) *attemptEvent {
	event := &attemptEvent{Customer: to.customer.ID, CustomerUID: to.customer.UID, Endpoint: to.endpoint.ID, Webhook: link.ID, EventID: link.EventID}
	last := &event.LastAttempt
	last.ID, last.Status = response.AttemptID, response.Status
	last.Time = timeOfAttempt(last.ID).UTC()
	return event
}

func newDisabledEvent(c *Customer, e *Endpoint) *endpointChange {
	return &endpointChange{
		CustomerID: c.ID, CustomerUID: c.UID, EndpointID: e.ID, EndpointUID: e.UID,
		Trigger: DisabledByFailures, FailingSince: redisx.OptionalTime(e.Health.FailingSince).UTC(),
	}
}
