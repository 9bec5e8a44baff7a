package message

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
)

// Methods are those that a message may have.
var Methods = []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodHead, http.MethodOptions}

var namePattern = regexp.MustCompile(`^[A-Za-z0-9._-]+$`)

var connectionHeaders = map[string]bool{
	"Connection": true, "Content-Length": true, "Expect": true, "Keep-Alive": true, "Proxy-Authorization": true,
	"Proxy-Connection": true, "Te": true, "Trailer": true, "Transfer-Encoding": true, "Upgrade": true,
}

// IsConnectionHeader reports whether a header describes one hop, and so cannot be forwarded.
func IsConnectionHeader(canonicalName string) bool {
	return connectionHeaders[canonicalName]
}

// ParseMethod reads an HTTP method in any case.
func ParseMethod(text string) (string, error) {
	method := strings.ToUpper(text)
	if !slices.Contains(Methods, method) {
		return "", fmt.Errorf("%.40q is not one of %s", text, strings.Join(Methods, ", "))
	}
	return method, nil
}

// CheckName validates the name of a queue, a URL group or a schedule.
func CheckName(name string) error {
	if len(name) > MaxNameLength || !namePattern.MatchString(name) {
		return fmt.Errorf("%.60q must be 1 to %d letters, digits, dots, hyphens or underscores", name, MaxNameLength)
	}
	if name == "." || name == ".." {
		return fmt.Errorf("%q cannot be part of a URL's path", name)
	}
	return nil
}

// CheckHeader makes sure that header can be sent, so that a message is refused
// now rather than failing on every attempt.
func CheckHeader(header http.Header) error {
	size := 0
	for name, values := range header {
		if !httpguts.ValidHeaderFieldName(name) {
			return fmt.Errorf("%.60q is not a valid header name", name)
		}
		for _, value := range values {
			if !httpguts.ValidHeaderFieldValue(value) {
				return fmt.Errorf("header %.60s holds a line break or another control character", name)
			}
			if name == "Host" && !httpguts.ValidHostHeader(value) {
				return fmt.Errorf("%.60q is not a valid Host header", value)
			}
			size += len(name) + len(value)
		}
	}
	if size > MaxHeaderBytes {
		return fmt.Errorf("forwarded headers total %d bytes, above the limit of %d", size, MaxHeaderBytes)
	}
	return nil
}

// Fingerprint is equal for contents with the same URL, method, headers and
// body. It is the key of content-based deduplication.
func (c *Content) Fingerprint() string {
	digest := sha256.New()
	fmt.Fprintf(digest, "%q %q", c.URL, c.Method)
	for _, name := range slices.Sorted(maps.Keys(c.Header)) {
		fmt.Fprintf(digest, " %q%q", name, c.Header[name])
	}
	digest.Write([]byte{'\n'})
	digest.Write(c.Body)
	return string(digest.Sum(nil))
}

// CheckLabels validates a message's labels.
func CheckLabels(labels []string) error {
	if len(labels) > MaxLabels || len(strings.Join(labels, "")) > MaxKeyLength {
		return fmt.Errorf("a message may have %d labels, in %d bytes", MaxLabels, MaxKeyLength)
	}
	return nil
}

// CheckKey validates a text that is free but for its length, such as a flow-control key.
func CheckKey(key string) error {
	if len(key) > MaxKeyLength {
		return fmt.Errorf("it is longer than the limit of %d bytes", MaxKeyLength)
	}
	return nil
}

// ParseInteger reads a whole number within bounds.
func ParseInteger(text string, least, most int) (int, error) {
	value, err := strconv.Atoi(text)
	if err != nil || value < least || value > most {
		return 0, fmt.Errorf("%.40q is not a whole number from %d to %d", text, least, most)
	}
	return value, nil
}

// ParsePositiveDuration is ParseDuration that refuses zero.
func ParsePositiveDuration(text string, limit time.Duration) (time.Duration, error) {
	duration, err := ParseDuration(text, limit)
	if err == nil && duration == 0 {
		return 0, errors.New("it must be above zero")
	}
	return duration, err
}

// SetLimit reads the flow's parallelism, rate or period.
func (f *Flow) SetLimit(name, text string) (err error) {
	switch name {
	case "parallelism":
		f.Parallelism, err = ParseInteger(text, 1, MaxLaneLimit)
	case "rate":
		f.Rate, err = ParseInteger(text, 1, MaxLaneLimit)
	case "period":
		if strings.Trim(text, "0123456789.") == "" {
			text += "s" // which is how SDKs pin one
		}
		f.Period, err = ParsePositiveDuration(text, MaxFlowPeriod)
	default:
		return fmt.Errorf("%.40q is not parallelism, rate or period", name)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
