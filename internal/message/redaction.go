package message

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/duepost/duepost/internal/destination"
)

// Redaction names the values that are delivered but never shown.
type Redaction struct {
	Body       bool     `msgpack:"b,omitempty"`
	AllHeaders bool     `msgpack:"a,omitempty"`
	Headers    []string `msgpack:"h,omitempty"` // canonical names
	// Events are the secret parts of URLs that it may mention: the ids of its run's webhooks, or its source's key.
	Events []string `msgpack:"e,omitempty"`
	// Credentials hides the headers that IsCredential names. It depends on who is reading, and is not stored.
	Credentials bool `msgpack:"-"`
}

// IsZero reports whether it hides nothing, and so need not be stored.
func (r Redaction) IsZero() bool {
	return !r.WasAsked() && len(r.Events) == 0
}

// WasAsked reports whether the publisher asked for anything to be hidden.
func (r Redaction) WasAsked() bool {
	return r.Body || r.AllHeaders || len(r.Headers) > 0
}

// With returns a redaction that hides all that either does.
func (r Redaction) With(other Redaction) Redaction {
	return Redaction{
		r.Body || other.Body, r.AllHeaders || other.AllHeaders, union(r.Headers, other.Headers), union(r.Events, other.Events),
		r.Credentials || other.Credentials,
	}
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// HidesHeader reports whether the header with a canonical name is redacted.
func (r Redaction) HidesHeader(name string) bool {
	return r.AllHeaders || slices.Contains(r.Headers, name) || r.Credentials && IsCredential(name)
}

// RedactBody returns body as it may be shown.
func (r Redaction) RedactBody(key RedactionKey, body []byte) []byte {
	switch {
	case len(body) == 0:
		return body
	case r.Body:
		return []byte(key.StandIn(body))
	case mayBeReport(body):
		body = withoutReportedPassword(body)
	}
	return []byte(r.RedactText(string(body)))
}

// ShowsAsItIs reports, quickly, that RedactBody would surely leave body as it is.
func (r Redaction) ShowsAsItIs(body []byte) bool {
	return !r.Body && len(r.Events) == 0 && !bytes.Contains(body, []byte("hooks")) && (!mayBeReport(body) || !reportedURL.Match(body))
}

// mayBeReport reports whether body starts as a callback's does.
func mayBeReport(body []byte) bool {
	return bytes.HasPrefix(body, []byte(`{"status":`)) || bytes.HasPrefix(body, []byte(`{"dlqId":`))
}

// RedactHeader returns header as it may be shown.
func (r Redaction) RedactHeader(key RedactionKey, header http.Header) http.Header {
	shown := header.Clone()
	for name, values := range shown {
		for i, value := range values {
			values[i] = r.RedactValue(key, name, value)
		}
	}
	return shown
}

// RedactValue returns one value of the header with a canonical name as it may be shown.
func (r Redaction) RedactValue(key RedactionKey, name, value string) string {
	switch {
	case r.HidesHeader(name):
		return key.StandIn([]byte(value))
	case name == "Location" || strings.HasPrefix(name, "Upstash-"): // these may repeat a destination
		value = destination.Mask(value)
	}
	return r.RedactText(Text(value))
}

// RedactResponse returns a response as it may be shown. Of all that r hides, only webhooks apply to it.
func (r Redaction) RedactResponse(response Response) Response {
	r = Redaction{Events: r.Events}
	response.Header, response.Body, response.Failure = r.RedactHeader("", response.Header), r.RedactBody("", response.Body), r.RedactText(response.Failure)
	response.RedirectedTo = r.RedactText(destination.Mask(response.RedirectedTo))
	return response
}

// Redacted returns a copy of the content, with body, that may be shown.
func (c Content) Redacted(key RedactionKey, body []byte) Content {
	r := c.Redaction
	c.URL, c.Body, c.Blob, c.Header = c.RedactedURL(), r.RedactBody(key, body), nil, r.RedactHeader(key, c.Header)
	if c.Labels = Texts(c.Labels); c.Flow != nil {
		c.Flow = new(*c.Flow)
		c.Flow.Key = Text(c.Flow.Key)
	}
	for _, callback := range []**Callback{&c.Callback, &c.FailureCallback} {
		if *callback != nil {
			*callback = new(**callback)
			(*callback).URL, (*callback).Header = RedactURL((*callback).URL), r.RedactHeader(key, (*callback).Header)
		}
	}
	return c
}

// MasksRequest reports whether any of the request's URL, headers or body is shown as something else.
func (c *Content) MasksRequest() bool {
	r := c.Redaction
	return c.RedactedURL() != c.URL ||
		!maps.EqualFunc(r.RedactHeader("", c.Header), TextHeader(c.Header), slices.Equal) ||
		(c.Blob != nil && (r.Body || len(r.Events) > 0)) || !bytes.Equal(r.RedactBody("", c.Body), c.Body)
}

// RedactionKey is an app's secret, without which a short value cannot be found by trying hashes.
type RedactionKey string

// StandIn is shown in place of value. In one app, equal values have equal stand-ins.
func (k RedactionKey) StandIn(value []byte) string {
	mac := hmac.New(sha256.New, []byte(k))
	mac.Write(value)
	return fmt.Sprintf("REDACTED:%x", mac.Sum(nil))
}
