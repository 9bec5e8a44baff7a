// Package webhook signs requests as the Standard Webhooks specification says,
// for receivers that belong to someone else.
package webhook

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"time"

	"github.com/duepost/duepost/internal/destination"
)

// Secret is what one receiver verifies with.
type Secret []byte

// SecretFor derives a destination's secret from one of the app's keys. Each
// origin and path has its own, so no receiver can forge a request to another.
func SecretFor(key string, url destination.URL) Secret {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(url.Origin + url.Path))
	return mac.Sum(nil)
}

// Text is the form that verifying libraries take.
func (s Secret) Text() string {
	return "whsec_" + base64.StdEncoding.EncodeToString(s)
}

// Sign returns one signature for the Webhook-Signature header.
func (s Secret) Sign(id string, at time.Time, body []byte) string {
	mac := hmac.New(sha256.New, s)
	fmt.Fprintf(mac, "%s.%d.", id, at.Unix())
	mac.Write(body)
	return "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}
