package webhooks

import (
	"fmt"
	"time"

	"github.com/duepost/duepost/internal/redisx"
)

// EndpointHealth is an endpoint's Health for people to read. A zero time means never.
type EndpointHealth struct {
	LastSuccess, LastFailure time.Time
	// Failure is the cause of the last failure.
	Failure string
	// FailingSince is zero unless every attempt has failed since then.
	FailingSince time.Time
	// DisabledAt and WhyDisabled are zero while the endpoint is enabled.
	DisabledAt  time.Time
	WhyDisabled string
}

// HealthOf describes an endpoint that an operation has returned.
func HealthOf(e *Endpoint) EndpointHealth {
	h := &e.Health
	health := EndpointHealth{
		LastSuccess: redisx.OptionalTime(h.LastSuccess), LastFailure: redisx.OptionalTime(h.LastFailure), Failure: h.Failure, FailingSince: redisx.OptionalTime(h.FailingSince),
	}
	switch {
	case h.DisabledBy == "":
		return health
	case h.DisabledBy == DisabledByHand:
		health.WhyDisabled = "it was disabled by hand"
	case h.IsGone:
		health.WhyDisabled = "it answered 410 Gone"
	default:
		health.WhyDisabled = fmt.Sprintf("every attempt failed for %d days", maxFailingTime/(24*time.Hour))
	}
	health.DisabledAt = redisx.OptionalTime(h.DisabledAt)
	return health
}
