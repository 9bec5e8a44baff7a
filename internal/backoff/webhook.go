package backoff

import (
	"math/rand/v2"
	"net/http"
	"time"
)

const (
	// webhookSpread is how much shorter or longer a wait may be made, as a fraction of it.
	webhookSpread = 0.2
	// longWebhookSpread is less, so that the waits always add up to more than a day.
	longWebhookSpread = 0.1
	// minWaitAfterTimeout spares a receiver that may still be at work on the last request.
	minWaitAfterTimeout = time.Minute
)

var webhookWaits = [...]time.Duration{
	5 * time.Second, 5 * time.Minute, 30 * time.Minute, 2 * time.Hour, 5 * time.Hour, 10 * time.Hour, 10 * time.Hour,
}

// WebhookRetries is how many attempts may follow a webhook's first.
const WebhookRetries = len(webhookWaits)

// WebhookWait is Wait for a webhook to a customer, which has a fixed schedule. The
// receiver is a stranger, so its Retry-After can at most double the wait.
func WebhookWait(retried int, timedOut bool, response http.Header, now time.Time) time.Duration {
	wait := webhookWaits[min(retried, WebhookRetries-1)]
	spread := webhookSpread
	if wait > time.Hour {
		spread = longWebhookSpread
	}
	wait += time.Duration((2*rand.Float64() - 1) * spread * float64(wait))
	if timedOut {
		wait = max(wait, minWaitAfterTimeout)
	}
	if seconds, ok := requestedSeconds(response, []string{"Retry-After"}, now); ok {
		wait = max(wait, duration(seconds*1000, 2*wait))
	}
	return wait
}
