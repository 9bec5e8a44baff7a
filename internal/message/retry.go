package message

import (
	"net/http"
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
