package message

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

// MaxSummaryBytes is the longest that a Summary is.
const MaxSummaryBytes = 300

// CommandUserAgent is how the command line names itself to the API, for the audit log.
const CommandUserAgent = "duepost-command"

var urlInText = regexp.MustCompile(`://\S*`)

// Summary makes text fit for the audit log: short, valid, and with its URLs bare.
func Summary(text string) string {
	text = strings.ToValidUTF8(urlInText.ReplaceAllStringFunc(text, BareURL), "\uFFFD")
	if len(text) > MaxSummaryBytes {
		text = strings.ToValidUTF8(text[:MaxSummaryBytes-len("…")], "") + "…"
	}
	return text
}

// BareURL returns a URL without its credentials, query and fragment, even if it is malformed.
func BareURL(url string) string {
	bare, rest := url, ""
	if end := strings.IndexAny(url, "?#"); end >= 0 {
		bare, rest = url[:end], url[end:]
	}
	scheme := ""
	if end := strings.Index(bare, "://"); end >= 0 {
		scheme, bare = bare[:end+len("://")], bare[end+len("://"):]
	}
	if strings.Contains(rest, "@") && !strings.ContainsAny(bare, "/@") {
		return scheme + "…" // what looks like its host may be the start of a password
	}
	return scheme + bare[strings.LastIndex(bare, "@")+1:]
}

// Selection describes what a bulk operation applies to, and holds no secret. The
// zero value is everything.
type Selection []string

// SelectionOf describes a list of ids.
func SelectionOf(ids []string) Selection {
	return Selection{"ids=" + listed(ids)}
}

// With narrows it by a filter, unless that has no values.
func (s Selection) With(name string, values ...string) Selection {
	if len(values) == 0 {
		return s
	}
	return append(s, name+"="+listed(values))
}

// WithURLs is With for URLs, or parts of them.
func (s Selection) WithURLs(name string, urls ...string) Selection {
	return s.With(name, textsOf(urls, BareURL)...)
}

func (s Selection) String() string {
	if len(s) == 0 {
		return "all"
	}
	return strings.Join(s, " ")
}

// listed names the first few, so that a long list leaves room for the other filters.
func listed(values []string) string {
	const few = 5
	if len(values) <= few {
		return strings.Join(values, ",")
	}
	return fmt.Sprintf("%s,+%d", strings.Join(values[:few], ","), len(values)-few)
}

func textsOf[T any](values []T, text func(T) string) (texts []string) {
	for _, value := range values {
		texts = append(texts, text(value))
	}
	return texts
}

func printed[T any](values []T) []string {
	return textsOf(values, func(value T) string { return fmt.Sprint(value) })
}

// Selection describes the filter. It leaves out sought text, which may be part of a body or a query.
func (f *Filter) Selection() Selection {
	s := Selection{}.With("message", f.MessageIDs...).With("replayOf", f.ReplayOf...).
		WithURLs("url", f.URLs...).WithURLs("host", f.Hosts...).WithURLs("path", f.Paths...).
		With("schedule", f.Schedules...).With("source", f.Sources...).With("callerIp", f.CallerIPs...).With("group", f.Groups...).
		With("queue", f.Queues...).With("pullQueue", f.PullQueues...).With("flowControlKey", f.FlowKeys...).With("label", f.Labels...).
		With("status", printed(f.Statuses)...).With("error", f.Failures...).With("state", printed(f.States)...).With("phase", printed(f.Phases)...)
	if f.Runs != nil {
		s = s.With("workflow", fmt.Sprint(*f.Runs))
	}
	if f.Due != nil {
		s = s.With("due", fmt.Sprint(*f.Due))
	}
	if f.Webhooks != nil {
		s = s.With("webhooks", "only")
	} else if f.WithWebhooks {
		s = s.With("webhooks", "included")
	}
	if f.URLText != "" {
		s = s.With("urlText", "…")
	}
	if f.BodyText != "" {
		s = s.With("bodyText", "…")
	}
	if !f.From.IsZero() {
		s = s.With("from", f.From.UTC().Format(time.RFC3339))
	}
	if !f.To.IsZero() {
		s = s.With("to", f.To.UTC().Format(time.RFC3339))
	}
	return s
}
