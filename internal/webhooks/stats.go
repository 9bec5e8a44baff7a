package webhooks

import (
	"context"
	"time"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// MaxStatsWindow is how far back an endpoint's counts reach.
const MaxStatsWindow = 28 * 24 * time.Hour

var readEndpointCountsScript = redisx.Script{Name: "read_endpoint_counts"}

// DeliveryStats counts an endpoint's deliveries by their status.
type DeliveryStats struct {
	Succeeded, Pending, Sending, Failed, Cancelled int64
}

// AttemptStats counts an endpoint's requests, and those that were cancelled instead of made.
type AttemptStats struct {
	Succeeded, Failed, Cancelled int64
}

// endpointCounts is what lua/lib/endpoint_counts.lua keeps, over some hours.
type endpointCounts struct {
	Success         int64 `msgpack:"success"`
	Fail            int64 `msgpack:"fail"`
	Canceled        int64 `msgpack:"canceled"`
	AttemptSuccess  int64 `msgpack:"attempt_success"`
	AttemptFail     int64 `msgpack:"attempt_fail"`
	AttemptCanceled int64 `msgpack:"attempt_canceled"`
	Pending         int64 `msgpack:"pending"`
	Sending         int64 `msgpack:"sending"`
}

// GetDeliveryStats counts the deliveries of the webhooks that were sent in the hours from
// since to until, either of which may be zero. Unfinished ones count only if that includes the present hour.
func GetDeliveryStats(ctx context.Context, caller Caller, customer, endpoint string, since, until time.Time) (DeliveryStats, error) {
	c, err := readEndpointCounts(ctx, caller, customer, endpoint, since, until)
	return DeliveryStats{Succeeded: c.Success, Pending: c.Pending, Sending: c.Sending, Failed: c.Fail, Cancelled: c.Canceled}, err
}

// GetAttemptStats counts the attempts that ended in the hours from since to until, either of which may be zero.
func GetAttemptStats(ctx context.Context, caller Caller, customer, endpoint string, since, until time.Time) (AttemptStats, error) {
	c, err := readEndpointCounts(ctx, caller, customer, endpoint, since, until)
	return AttemptStats{Succeeded: c.AttemptSuccess, Failed: c.AttemptFail, Cancelled: c.AttemptCanceled}, err
}

func readEndpointCounts(ctx context.Context, caller Caller, customer, ref string, since, until time.Time) (counts endpointCounts, err error) {
	_, endpoint, err := caller.endpoint(ctx, customer, ref, toView)
	if err != nil {
		return counts, err
	}
	if !since.IsZero() && !until.IsZero() && until.Before(since) {
		return counts, invalidf("until", "must not be before since")
	}
	// Open ends are left to the store's clock, by which the counts are kept.
	input := struct {
		Endpoint string `msgpack:"endpoint"`
		Since    *int64 `msgpack:"since,omitempty"`
		Until    *int64 `msgpack:"till,omitempty"`
	}{Endpoint: endpoint.ID}
	end := time.Now()
	if !until.IsZero() {
		input.Until, end = new(until.UnixMilli()), until
	}
	if !since.IsZero() {
		input.Since = new(since.UnixMilli())
		// In whole hours, so that "28 days ago" is still allowed when it arrives.
		if end.Sub(since).Truncate(time.Hour) > MaxStatsWindow {
			return counts, invalidf("since", "must be at most %d days before until", MaxStatsWindow/(24*time.Hour))
		}
	}
	err = caller.App.RunScript(ctx, readEndpointCountsScript, &input, &counts)
	return counts, err
}

// countedAs returns the status under which an earlier message has had m's delivery counted, if any.
func countedAs(m *message.Message) string {
	switch {
	case replacesFailure(m):
		return Failed.String()
	case m.Webhook.Settles:
		return Sending.String()
	case m.Webhook.IsRepeat:
		return Succeeded.String()
	}
	return ""
}

// replacesFailure reports whether m has taken the place of a delivery that had finally failed.
func replacesFailure(m *message.Message) bool {
	return m.Webhook.IsManual && m.ReplayOf != ""
}
