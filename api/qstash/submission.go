package qstash

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/groups"
	"github.com/duepost/duepost/internal/message"
)

// submission is a message as its publisher gave it, in a request or a batch.
type submission struct {
	destination string // a URL, or a group's name
	queue       string
	header      http.Header // what Upstash-Header-Forward forwards
	options     http.Header
	body        []byte
}

// readSubmission reads a request whose destination follows the first segments of its path.
func readSubmission(c *route.Call, segments int) (*submission, error) {
	destination, query := splitTarget(c.Request.RequestURI, segments)
	s := &submission{destination: destination, header: c.Request.Header, options: withDefaults(c.Request.Header, query)}

	if c.Token.Can(auth.Hook) {
		if groupName(destination) != c.Token.HookGroup {
			return nil, route.Errorf(http.StatusForbidden, "this token may publish only to the URL group %s", c.Token.HookGroup)
		}
		// A third party chooses what is said, but not how or where it is sent.
		s.options = http.Header{}
		for _, name := range message.BodyHeaders {
			if values, given := s.header[name]; given {
				s.options[name] = values
			}
		}
	}

	var err error
	s.body, err = c.RawBody()
	return s, err
}

// groupName drops what webhook senders add to the URL they were given. It is ""
// for a destination that is meant as a URL.
func groupName(destination string) string {
	name, _, _ := strings.Cut(destination, "?")
	if name = strings.TrimSuffix(name, "/"); strings.ContainsAny(name, ":/") {
		return ""
	}
	return name
}

// compose turns a submission into a draft. For a group it returns that too, and
// the draft has no URL yet. The options include the group's defaults.
func (p *publisher) compose(c *route.Call, s *submission) (d *message.Draft, group *groups.Group, o *options, err error) {
	d, o = newDraft(c, s.body), newOptions(s.options)
	d.Queue = s.queue

	switch name := groupName(s.destination); {
	case holdsSecret(s.destination+o.text(callbackOptions.url)+o.text(failureCallbackOptions.url), c.Token.Secret()):
		err = route.Invalid("a URL to deliver to holds this request's own token, which would be sent there and logged")
	case s.destination == "":
		err = route.Invalid("a non-empty destination must be provided")
	case strings.HasPrefix(s.destination, "api/"):
		err = route.Invalid("duepost does not serve QStash's api/ destinations: publish to the provider's URL")
	case name == "":
		d.URL, err = p.parseURL(s.destination)
	default:
		if group, err = readGroup(c, name); err == nil {
			d.Group, o = name, newOptions(withDefaults(s.options, group.Defaults))
			// The publisher adds to what the group hides, and cannot reveal it.
			newOptions(group.Defaults).readRedaction(&d.Redaction)
		}
	}
	if err != nil {
		return nil, nil, nil, err
	}

	var forwardAll bool
	if read(o, "Upstash-Header-Forward", &forwardAll, parseBool); forwardAll {
		d.Header = forwardable(s.header, c.Token.Secret())
	}
	return d, group, o, p.applyOptions(o, d)
}

// parseURL accepts a URL that the guard does not already know to be forbidden.
func (p *publisher) parseURL(text string) (string, error) {
	url, err := message.ParseDestination(text)
	if err == nil {
		err = p.guard.CheckHost(url.Host)
	}
	if err != nil {
		return "", route.Invalid("%v", err)
	}
	return url.Text, nil
}

// forwardable returns the headers that are the destination's business. Any that
// holds our token is not, and proxies copy the request's URL into several.
func forwardable(header http.Header, secret string) http.Header {
	forwarded := http.Header{}
	for name, values := range header {
		text := strings.Join(values, "\n")
		holdsToken := holdsSecret(text, secret) || strings.Contains(text, route.TokenParameter)
		if !isOption(name) && !message.IsConnectionHeader(name) && name != "Host" && !holdsToken {
			forwarded[name] = values
		}
	}
	return forwarded
}

func holdsSecret(text, secret string) bool {
	secret = strings.TrimRight(secret, "=")
	decoded, _ := url.PathUnescape(text)
	return strings.Contains(text, secret) || strings.Contains(decoded, secret)
}
