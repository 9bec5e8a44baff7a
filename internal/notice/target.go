package notice

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/mail"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/destination"
	"github.com/duepost/duepost/internal/message"
)

// MaxRecipients is how many addresses one mailto: may list.
const MaxRecipients = 20

// Timeout is how long one attempt to send a notice may take.
const Timeout = 15 * time.Second

// Eight retries take about an hour and a half, which outlasts most outages of a chat service.
const (
	retries    = 8
	retryDelay = "min(pow(3, retried) * 2000, 3600000)"
)

// minSecret is longer than the plain words in a URL, such as "services".
const minSecret = 12

// Target is where notices go, and in what form.
type Target struct {
	// URL is a secret unless it is a mailto:. String gives what may be shown.
	URL    string
	Format string
}

// ParseTarget reads an http or https URL, or mail addresses with or without mailto:.
// An empty format is chosen to suit. No error quotes a URL.
func ParseTarget(to, format string) (Target, error) {
	to, format = strings.TrimSpace(to), strings.ToLower(strings.TrimSpace(format))
	if format != "" && !slices.Contains(Formats, format) {
		return Target{}, fmt.Errorf("the format %.40q is not one of %s", format, strings.Join(Formats, ", "))
	}
	if hasMailScheme(to) || strings.Contains(to, "@") && !strings.ContainsAny(to, ":/") {
		if format != "" && format != Mail {
			return Target{}, fmt.Errorf("the format %s needs an http or https URL", format)
		}
		addresses, err := recipients(to)
		return Target{message.MailScheme + strings.ReplaceAll(strings.Join(addresses, ","), "%", "%25"), Mail}, err
	}

	parsed, err := message.ParseDestination(to)
	switch {
	case format == Mail:
		return Target{}, errors.New("the format mail needs a mailto: address")
	case err != nil:
		return Target{}, err
	case parsed.Path == "/"+destination.Masked:
		return Target{}, errors.New("the URL was copied from where its path is hidden: give all of it")
	}
	return Target{parsed.Text, cmp.Or(format, formatOf(parsed))}, nil
}

func formatOf(u destination.URL) string {
	isIn := func(domain string) bool { return strings.HasSuffix("."+u.Host, "."+domain) }
	switch {
	case isIn("hooks.slack.com"), isIn("hooks.slack-gov.com"):
		return Slack
	case isIn("discord.com"), isIn("discordapp.com"):
		return Discord
	}
	return JSON
}

func hasMailScheme(to string) bool {
	return strings.HasPrefix(strings.ToLower(to), message.MailScheme)
}

func recipients(to string) ([]string, error) {
	if hasMailScheme(to) {
		to = strings.TrimPrefix(to[len(message.MailScheme):], "//")
	}
	list, err := url.PathUnescape(to)
	if err != nil || strings.Contains(list, "?") {
		return nil, errors.New("mailto: takes only addresses, with commas between them")
	}
	var addresses []string
	for _, text := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ';' }) {
		if strings.TrimSpace(text) == "" {
			continue
		}
		parsed, err := mail.ParseAddress(text)
		if err == nil { // one that needs its quotes would not be read back
			_, err = mail.ParseAddress(parsed.Address)
		}
		if err != nil {
			return nil, fmt.Errorf("%.80q is not a mail address", strings.TrimSpace(text))
		}
		if !slices.Contains(addresses, parsed.Address) {
			addresses = append(addresses, parsed.Address)
		}
	}
	if len(addresses) == 0 || len(addresses) > MaxRecipients {
		return nil, fmt.Errorf("mailto: takes 1 to %d addresses", MaxRecipients)
	}
	return addresses, nil
}

// String returns the URL as it may be shown.
func (t Target) String() string {
	return message.RedactAlertURL(t.URL)
}

// Redaction hides the URL's secret parts where a response or a redirect repeats them.
func (t Target) Redaction() (r message.Redaction) {
	parsed, err := destination.Parse(t.URL)
	if err != nil {
		return r
	}
	_, query, _ := strings.Cut(parsed.Text, "?")
	for _, part := range strings.FieldsFunc(parsed.Path+"/"+query, func(r rune) bool { return strings.ContainsRune("/&=", r) }) {
		if len(part) >= minSecret {
			r.Events = append(r.Events, part)
		}
	}
	return r
}

// Draft returns the message that takes a notice to the named alert.
func (t Target) Draft(alert string, n Notice) *message.Draft {
	contentType := "application/json"
	if t.Format == Mail {
		contentType = "text/plain; charset=utf-8"
	}
	return &message.Draft{Content: message.Content{
		Request: message.Request{
			URL: t.URL, Method: http.MethodPost, Header: http.Header{"Content-Type": {contentType}},
			Timeout: Timeout, Retries: retries, RetryDelay: retryDelay,
		},
		Body: n.Render(t.Format), Alert: alert, Redaction: t.Redaction(),
		// A chat service is a third party, and gets no JWT.
		StandardWebhook: t.Format != JSON,
	}}
}
