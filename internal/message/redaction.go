package message

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
)

// Redaction names the values that are delivered but never shown.
type Redaction struct {
	Body       bool     `msgpack:"b,omitempty"`
	AllHeaders bool     `msgpack:"a,omitempty"`
	Headers    []string `msgpack:"h,omitempty"` // canonical names
}

// IsZero reports whether everything may be shown.
func (r Redaction) IsZero() bool {
	return !r.Body && !r.AllHeaders && len(r.Headers) == 0
}

// With returns a redaction that hides all that either does.
func (r Redaction) With(other Redaction) Redaction {
	return Redaction{r.Body || other.Body, r.AllHeaders || other.AllHeaders, slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Headers, other.Headers))))}
}

// HidesHeader reports whether the header with a canonical name is redacted.
func (r Redaction) HidesHeader(name string) bool {
	return r.AllHeaders || slices.Contains(r.Headers, name)
}

// ShowBody returns body as it may be shown.
func (r Redaction) ShowBody(body []byte) []byte {
	if r.Body && len(body) > 0 {
		return []byte(Redacted(body))
	}
	return body
}

// ShowHeader returns header as it may be shown.
func (r Redaction) ShowHeader(header http.Header) http.Header {
	if r.IsZero() {
		return TextHeader(header)
	}
	shown := header.Clone()
	for name, values := range shown {
		for i := 0; r.HidesHeader(name) && i < len(values); i++ {
			values[i] = Redacted([]byte(values[i]))
		}
	}
	return TextHeader(shown)
}

// Shown returns a copy of the content, with body, that may be shown.
func (c Content) Shown(body []byte) Content {
	c.Body, c.Blob, c.Header = c.Redaction.ShowBody(body), nil, c.Redaction.ShowHeader(c.Header)
	if c.Labels = Texts(c.Labels); c.Flow != nil {
		c.Flow = new(*c.Flow)
		c.Flow.Key = Text(c.Flow.Key)
	}
	for _, callback := range []**Callback{&c.Callback, &c.FailureCallback} {
		if *callback != nil {
			*callback = new(**callback)
			(*callback).Header = c.Redaction.ShowHeader((*callback).Header)
		}
	}
	return c
}

// Redacted stands in for value. Equal values have equal stand-ins.
func Redacted(value []byte) string {
	return fmt.Sprintf("REDACTED:%x", sha256.Sum256(value))
}
