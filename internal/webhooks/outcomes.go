package webhooks

import "time"

// Status is how a delivery or an attempt stands. The numbers are the API's.
type Status int

// The statuses. An attempt has only Succeeded or Failed.
const (
	Succeeded Status = iota
	Pending          // it has had no attempt
	Failed
	Sending // it has failed, and is to be tried again
	Cancelled
)

var statusNames = []string{"success", "pending", "fail", "sending", "canceled"}

// String returns the API's word for the status.
func (s Status) String() string {
	return statusNames[s]
}

// Delivery is one webhook to one endpoint, however often it has been sent.
type Delivery struct {
	Webhook  *Webhook
	Endpoint *Endpoint
	Status   Status
	// NextAttempt is zero unless one is waiting.
	NextAttempt time.Time
}

// Attempt is one request of a delivery.
type Attempt struct {
	ID, WebhookID, EndpointID string
	URL                       string
	Time                      time.Time
	Took                      time.Duration
	Status                    Status
	IsManual                  bool

	// StatusCode is zero if no response came, and Response is then the reason.
	StatusCode int
	// Response is nil unless content was asked for.
	Response []byte
	// Webhook is nil unless it was asked for.
	Webhook *Webhook
}

// Filter narrows a list of webhooks, deliveries or attempts, and says what each item comes with.
type Filter struct {
	EventTypes   []string
	Channel, Tag string
	// Before and After are exclusive, and open if zero.
	Before, After time.Time

	// Status applies to deliveries and attempts.
	Status *Status
	// StatusClass applies to attempts. It is 0 for no response, or 100 to 500.
	StatusClass *int

	// WithContent loads payloads and responses, and WithWebhook gives each attempt its webhook.
	WithContent, WithWebhook bool
}
