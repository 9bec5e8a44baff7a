package listen

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/duepost/duepost/signing"
)

// Verdict is what a request's signature showed.
type Verdict struct {
	Verified bool `json:"verified"`
	// Fault names what is wrong, in words that a script may match.
	Fault string `json:"fault,omitempty"`
	// Explanation gives the particulars and the usual cause.
	Explanation string `json:"explanation,omitempty"`
}

func fault(name, format string, args ...any) Verdict {
	return Verdict{Fault: name, Explanation: fmt.Sprintf(format, args...)}
}

func judge(keys signing.Keys, r Request) Verdict {
	err := signing.Verify(keys, r.Header.Get(signing.Header), r.URL, r.Body, r.Time)
	if other, ok := errors.AsType[*signing.WrongURLError](err); ok {
		return fault("other URL", "it was signed for %s and received at %s; behind a tunnel or a proxy, give the public address as --public-url",
			other.Signed, r.URL)
	}
	if expired, ok := errors.AsType[*signing.ExpiredError](err); ok {
		return fault("expired", "it ran out %s ago, at %s; the request is a replay, or one of the two clocks is wrong",
			r.Time.Sub(expired.At).Round(time.Second), expired.At.Format(time.RFC3339))
	}
	switch {
	case err == nil:
		return Verdict{Verified: true}
	case errors.Is(err, signing.ErrMissingSignature) && r.Header.Get("Webhook-Signature") != "":
		return fault("no signature", "this is a Standard Webhook, whose Webhook-Signature is verified with the endpoint's own secret")
	case errors.Is(err, signing.ErrMissingSignature):
		return fault("no signature", "there is no %s header; the caller is not duepost, or a proxy dropped it", signing.Header)
	case errors.Is(err, signing.ErrWrongKey):
		return fault("wrong key", "neither key made it; they are another app's or another server's, or have been rotated twice")
	case errors.Is(err, signing.ErrBodyChanged):
		return fault("changed body", "these are not the bytes that were signed; something rewrote them on the way")
	default:
		return fault("malformed", "%v", err)
	}
}

func judgeUnread(err error) (verdict Verdict, status int) {
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return fault("unread body", "it is larger than %s", humanize.IBytes(maxBodyBytes)), http.StatusRequestEntityTooLarge
	}
	return fault("unread body", "%v", err), http.StatusBadRequest
}
