package message

import (
	"net/http"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/backoff"
)

// AfterFailure is the retry rule: it says whether a message whose attempt has failed
// is tried again, and after how long. response is the answer's header, or nil.
// A last attempt has a wait too, since it does not count if its path is being held.
func (m *Message) AfterFailure(response http.Header, now time.Time) (Verdict, time.Duration) {
	wait := backoff.Wait(m.Retried, m.RetryDelay, response, now)
	if m.Retried >= m.Retries {
		return GiveUp, wait
	}
	return TryAgain, wait
}

// statusNonRetryable, with its header, is how a receiver says "never again".
const statusNonRetryable = 489

// RefusesRetries reports whether the receiver asked not to be tried again.
func (r *Response) RefusesRetries() bool {
	return r.Status == statusNonRetryable && strings.EqualFold(r.Header.Get("Upstash-NonRetryable-Error"), "true")
}
