package message

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/duepost/duepost/internal/destination"
)

// Two secrets are hidden without being asked for: a URL's password, and the event
// id that makes the URL of a workflow's webhook.

// webhookURL captures a webhook's event id, also from a URL that is escaped for JSON or a query.
var webhookURL = regexp.MustCompile(strings.ReplaceAll(
	`workflows~hooks~[^\s"/]+?~[^\s"/]+?(?:~([\w-]+))+`, "~", `(?:\\*/|%(?:25)*2[Ff])`))

// WebhookEvents returns the event ids of the webhook URLs in text.
func WebhookEvents(text string) (events []string) {
	if !strings.Contains(text, "hooks") {
		return nil
	}
	for _, match := range webhookURL.FindAllStringSubmatch(text, -1) {
		events = append(events, match[1])
	}
	return events
}

// RedactText returns text without webhooks' event ids: r's own, and any that a URL in it gives away.
func (r Redaction) RedactText(text string) string {
	var pairs []string
	for _, event := range slices.Concat(r.Events, WebhookEvents(text)) {
		pairs = append(pairs, event, destination.Masked)
	}
	if pairs == nil {
		return text
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// RedactURL returns a URL as it may be shown.
func RedactURL(url string) string {
	return Redaction{}.RedactText(destination.Mask(url))
}

// RedactedURL returns the content's URL as it may be shown.
func (c Content) RedactedURL() string {
	if c.IsNotice() {
		return RedactAlertURL(c.URL)
	}
	return c.Redaction.RedactText(destination.Mask(c.URL))
}

// IsMasked reports whether text has lost a secret by being shown, and so must not be sent.
func IsMasked(text string) bool {
	return destination.IsMasked(text) || slices.Contains(WebhookEvents(text), destination.Masked)
}

// ParseDestination checks a URL to deliver to. One that was copied from where it is shown is refused.
func ParseDestination(text string) (destination.URL, error) {
	url, err := destination.Parse(text)
	if err == nil && IsMasked(url.Text) {
		return destination.URL{}, destination.ErrMasked
	}
	return url, err
}

// reportedURL finds the URL in a callback's body. One stored by an earlier release has its password.
var reportedURL = regexp.MustCompile(`"sourceMessageId":"\w+","url":"[^"]*@`)

func withoutReportedPassword(body []byte) []byte {
	return reportedURL.ReplaceAllFunc(body, func(match []byte) []byte {
		start := bytes.LastIndexByte(match, '"') + 1
		return append(match[:start:start], destination.Mask(string(match[start:]))...)
	})
}

var (
	credentialHeader = regexp.MustCompile(`(?i)auth|key|token|secret|pass|cookie|sign|credential|session|jwt`)
	surelyCredential = regexp.MustCompile(`(?i)auth($|[^o]|ori[sz])|cookie|token|secret|passw|credential|api[-_]?key|[-_]key$`)
	// plainKey is a header that ends like a credential, and is none.
	plainKey = regexp.MustCompile(`Idempotency|Flow-Control-Key$`)
)

// IsCredential reports whether a message's header is hidden for its name. It is narrower than
// MayHoldCredential, as a signature or an idempotency key helps to find out why a delivery failed.
func IsCredential(header string) bool {
	return surelyCredential.MatchString(header) && !plainKey.MatchString(header)
}

// MayHoldCredential reports whether a header's name suggests that its value is secret.
func MayHoldCredential(header string) bool {
	return credentialHeader.MatchString(header)
}

// Holds reports whether text is in the response's body or in one of its headers' values.
func (r *Response) Holds(text string) bool {
	for _, values := range r.Header {
		if slices.ContainsFunc(values, func(value string) bool { return strings.Contains(value, text) }) {
			return true
		}
	}
	return bytes.Contains(r.Body, []byte(text))
}
