package qstash

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/backoff"
	"github.com/duepost/duepost/internal/message"
)

func isOption(canonicalName string) bool {
	return strings.HasPrefix(canonicalName, "Upstash-") || strings.HasPrefix(canonicalName, "Duepost-")
}

// options reads the headers that say how to publish. It keeps the first error,
// so that a run of reads needs one check.
type options struct {
	header http.Header
	err    error
}

func newOptions(header http.Header) *options {
	return &options{header: header}
}

// withDefaults returns header, with the fields of defaults that it lacks.
func withDefaults(header, defaults http.Header) http.Header {
	if len(defaults) == 0 {
		return header
	}
	merged := maps.Clone(defaults)
	maps.Copy(merged, header)
	return merged
}

// inherit returns own with a group's defaults, and gives d those that own cannot override.
func inherit(d *message.Draft, own, defaults http.Header) *options {
	// The publisher adds to what the group hides, and cannot reveal it.
	newOptions(defaults).readRedaction(&d.Redaction)
	d.StandardWebhook = hasOldSignature(defaults)
	return newOptions(withDefaults(own, withoutOldSignature(defaults)))
}

// text returns the option with a canonical name, or "" if it is not set.
func (o *options) text(name string) string {
	if values := o.header[name]; len(values) > 0 {
		return strings.TrimSpace(message.Text(values[0]))
	}
	return ""
}

func (o *options) fail(name string, err error) {
	if err != nil && o.err == nil {
		o.err = apps.InvalidField(name, err)
	}
}

// refuse fails if any of the named options is switched on.
func (o *options) refuse(names []string, reason string) error {
	for _, name := range names {
		if text := o.text(name); text != "" && !strings.EqualFold(text, "false") {
			o.fail(name, errors.New(reason))
		}
	}
	return o.err
}

// ownOptions are all that have our prefix, so any other is a misspelling. Unknown
// Upstash ones are let pass, since the SDKs send some.
var ownOptions = []string{
	"Duepost-Debounce-Key", "Duepost-Debounce-Max-Wait", "Duepost-Debounce-Quiet", "Duepost-Deduplication-Window",
	"Duepost-Paused", "Duepost-Skip-If-Running",
}

func (o *options) refuseMisspelt() {
	for name := range o.header {
		if name == oldSignatureOption {
			o.fail(name, errors.New(UseEndpoints))
		} else if strings.HasPrefix(name, "Duepost-") && !slices.Contains(ownOptions, name) {
			o.fail(name, fmt.Errorf("it is not one of %s", strings.Join(ownOptions, ", ")))
		}
	}
}

// read parses an option into *into, which keeps its value if the option is not set.
func read[T any](o *options, name string, into *T, parse func(string) (T, error)) {
	if text := o.text(name); text != "" {
		value, err := parse(text)
		o.fail(name, err)
		*into = value
	}
}

// ParseBool reads true or false, in any case.
func ParseBool(text string) (bool, error) {
	value, err := strconv.ParseBool(strings.ToLower(strings.TrimSpace(text)))
	if err != nil {
		return false, fmt.Errorf("%.40q is neither true nor false", text)
	}
	return value, nil
}

func integerIn(least, most int) func(string) (int, error) {
	return func(text string) (int, error) { return message.ParseInteger(text, least, most) }
}

func durationUpTo(limit time.Duration) func(string) (time.Duration, error) {
	return func(text string) (time.Duration, error) { return message.ParseDuration(text, limit) }
}

func parseNotBefore(text string) (time.Time, error) {
	seconds, err := strconv.ParseFloat(text, 64)
	latest := time.Now().Add(message.MaxDelay).Unix()
	if inRange := seconds >= 0 && seconds <= float64(latest); err != nil || !inRange {
		return time.Time{}, fmt.Errorf("%.40q is not a Unix time in seconds, at most ten years away", text)
	}
	return time.UnixMilli(int64(math.Ceil(seconds * 1000))), nil
}

func parseRetryDelay(text string) (string, error) {
	return text, backoff.Check(text)
}

func parseName(text string) (string, error) {
	return text, message.CheckName(text)
}

func parseKey(text string) (string, error) {
	return text, message.CheckKey(text)
}

func positiveDurationUpTo(limit time.Duration) func(string) (time.Duration, error) {
	return func(text string) (time.Duration, error) { return message.ParsePositiveDuration(text, limit) }
}
