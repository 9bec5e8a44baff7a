package apply

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/manifest"
	"github.com/duepost/duepost/internal/message"
)

// report collects the mistakes of one entry. Its paths are within that entry.
type report struct {
	planner *planner
	entry   string
	secrets []string
	failed  bool
}

// quoted matches how refusals repeat a value, perhaps cut short.
var quoted = regexp.MustCompile(`"(\\.|[^"\\])*"`)

func (r *report) addf(path, format string, args ...any) {
	reason := fmt.Sprintf(format, args...)
	if slices.ContainsFunc(r.secrets, func(secret string) bool { return manifest.IsWithin(secret, path) }) {
		reason = quoted.ReplaceAllString(reason, `"…"`)
	}
	r.failed = true
	r.planner.refuse(manifest.Join(r.entry, path), "%s", reason)
}

// add reports err, if there is one, at path or at the field of path that it names.
func (r *report) add(path string, err error) {
	if err == nil {
		return
	}
	switch refusal, isRefusal := errors.AsType[*apps.Error](err); {
	case !isRefusal || refusal.Field == "":
		r.addf(path, "%v", err)
	case isOption(refusal.Field):
		r.addf(manifest.Join(path, manifest.OptionPath(refusal.Field)), "%s", refusal.Reason)
	default:
		r.addf(manifest.Join(path, refusal.Field), "%s", refusal.Reason)
	}
}

// isOption tells a header's name from a key, which starts in lower case.
func isOption(field string) bool {
	return field == http.CanonicalHeaderKey(field)
}

// options gives read the options at path, and again without each that it refuses, so that
// all their mistakes show at once. It returns the options that are left.
func (r *report) options(path string, options *manifest.Options, read func(http.Header) error) http.Header {
	for name := range options.Others {
		if at := manifest.OptionPath(name); !manifest.IsWithin(at, "options") {
			r.addf(manifest.Join(path, "options", strings.ToLower(name)), "write this option as %s", at)
		}
	}
	const mostRefusals = 20
	header := options.Header()
	for range mostRefusals {
		err := read(header)
		r.add(path, err)
		refusal, isRefusal := errors.AsType[*apps.Error](err)
		if !isRefusal || header[refusal.Field] == nil {
			break
		}
		delete(header, refusal.Field)
	}
	return header
}

func (r *report) integer(path, text string, unset, most int) int {
	if text = strings.TrimSpace(text); text == "" {
		return unset
	}
	value, err := message.ParseInteger(text, 1, most)
	r.add(path, err)
	return value
}

func (r *report) boolean(path, text string, unset bool) bool {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "":
		return unset
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
		return false
	}
	r.addf(path, "%.40q is neither true nor false", text)
	return unset
}

// textIf is how an entry writes a switch that is left out when it is off.
func textIf(isSet bool, text string) string {
	if isSet {
		return text
	}
	return ""
}
