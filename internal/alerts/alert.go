package alerts

import (
	"slices"
	"time"
)

// Event is a kind of trouble.
type Event string

// The events.
const (
	DeadLetters      Event = "dead-letters"
	ScheduleFailed   Event = "schedule-failed"
	RunFailed        Event = "run-failed"
	DestinationDown  Event = "destination-down"
	EndpointDisabled Event = "endpoint-disabled"
	SourceRefusing   Event = "source-refusing"
	BacklogOld       Event = "backlog-old"
	QuotaReached     Event = "quota-reached"
	TokenExpiring    Event = "token-expiring"
)

// Events lists them all, in the order in which they are shown.
var Events = []Event{DeadLetters, ScheduleFailed, RunFailed, DestinationDown, EndpointDisabled, SourceRefusing, BacklogOld, QuotaReached, TokenExpiring}

// The limits on an app's alerts.
const (
	MaxAlerts         = 20
	MaxTestsPerMinute = 10
	maxAddressBytes   = 2048
)

// Settings are what an alert's owner chose.
type Settings struct {
	// To is a URL, or mailto: and addresses. Saving it empty, or as it is shown, keeps the old one.
	To string `json:"to,omitempty" msgpack:"to"`
	// Format is json, slack, discord or mail. Saving it empty chooses one from To.
	Format string `json:"format,omitempty" msgpack:"format"`
	// Events is empty for all of them.
	Events []Event `json:"events,omitempty" msgpack:"events,omitempty"`
}

// Alert is a named place to which an app's notices go.
type Alert struct {
	Name      string `msgpack:"name"`
	Settings  `msgpack:",inline"`
	CreatedAt time.Time `msgpack:"created_at"`
	UpdatedAt time.Time `msgpack:"updated_at"`
}

func (a *Alert) wants(event Event) bool {
	return len(a.Events) == 0 || slices.Contains(a.Events, event)
}

// Trouble is something that is wrong in an app.
type Trouble struct {
	Event   Event  `msgpack:"event"`
	Summary string `msgpack:"summary"`
	// Count is of failures, refusals or schedules, as the event has it.
	Count   int64  `msgpack:"count"`
	Example string `msgpack:"example,omitempty"`
	// Path is its page, below the console's root, such as /dead-letters.
	Path  string    `msgpack:"path"`
	Since time.Time `msgpack:"since"`
}

// TestResult is how a test notice went.
type TestResult struct {
	Delivered bool `json:"delivered"`
	// Status is the HTTP status of the answer, if there was one.
	Status  int    `json:"status,omitempty"`
	Failure string `json:"error,omitempty"`
}
