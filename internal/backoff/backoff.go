// Package backoff decides how long a failed message waits for its next attempt.
package backoff

import (
	"math"
	"math/rand/v2"
	"net/http"
	"net/mail"
	"strconv"
	"strings"
	"time"
)

const (
	// MaxDefaultWait caps the default backoff, before it is spread.
	MaxDefaultWait = 24 * time.Hour
	// MaxSpread is how much longer a default wait may be made, as a fraction of it.
	MaxSpread = 0.25
	// MaxRequestedWait is the longest wait that a destination may ask for.
	// A longer request is ignored.
	MaxRequestedWait = 24 * time.Hour
	// MaxExpressionWait caps the result of a retry-delay expression.
	MaxExpressionWait = 30 * 24 * time.Hour
)

// waitHeaders are the response headers that set the wait, strongest first.
var waitHeaders = []string{
	"Retry-After",
	"X-RateLimit-Reset",
	"X-RateLimit-Reset-Requests",
	"X-RateLimit-Reset-Tokens",
}

// Wait returns the wait before the next attempt; retried is 0 for the first
// retry. It takes the first of these that gives a usable answer:
//
//  1. the headers of the failed attempt's response, which may be nil;
//  2. the message's retry-delay expression (see [Check]), which may be empty;
//  3. e^(2.5n) seconds before retry n: 12s, 2m28s, 30m8s, 6h7m6s, then 24h. Up to
//     a quarter is added at random, so that what failed together returns apart.
func Wait(retried int, expression string, response http.Header, now time.Time) time.Duration {
	if seconds, ok := requestedSeconds(response, waitHeaders, now); ok && seconds <= MaxRequestedWait.Seconds() {
		return duration(seconds*1000, MaxRequestedWait)
	}
	n := float64(max(retried, 0))
	if formula, err := load(expression); err == nil && formula != nil {
		if milliseconds := formula(n); milliseconds >= 0 { // false for NaN too
			return duration(milliseconds, MaxExpressionWait)
		}
	}
	wait := duration(math.Exp(2.5*(n+1))*1000, MaxDefaultWait)
	return wait + time.Duration(rand.Float64()*MaxSpread*float64(wait))
}

// HasRetryAfter reports whether a response has a Retry-After that [Wait] obeys.
func HasRetryAfter(response http.Header, now time.Time) bool {
	seconds, ok := requestedSeconds(response, []string{"Retry-After"}, now)
	return ok && seconds <= MaxRequestedWait.Seconds()
}

// requestedSeconds returns the wait in the first header that can be read: a
// number of seconds, a duration such as 6m5s, or a date.
func requestedSeconds(response http.Header, names []string, now time.Time) (float64, bool) {
	for _, name := range names {
		value := strings.TrimSpace(response.Get(name))
		if value == "" {
			continue
		}
		if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds >= 0 {
			return seconds, true
		}
		if wait, err := time.ParseDuration(value); err == nil && wait >= 0 {
			return wait.Seconds(), true
		}
		if date, err := mail.ParseDate(value); err == nil {
			return max(date.Sub(now).Seconds(), 0), true
		}
	}
	return 0, false
}

// duration clamps before it converts, so that nothing overflows.
func duration(milliseconds float64, limit time.Duration) time.Duration {
	return time.Duration(math.Round(min(milliseconds, float64(limit.Milliseconds())))) * time.Millisecond
}
