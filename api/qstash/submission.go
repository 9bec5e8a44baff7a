package qstash

import (
	"net/http"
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
		if err := c.RequirePublish(groups.NameIn(destination)); err != nil {
			return nil, err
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

// compose turns a submission into a draft. For a group it returns that too, and
// the draft has no URL yet. The options include the group's defaults.
func compose(c *route.Call, s *submission) (d *message.Draft, group *groups.Group, o *options, err error) {
	d, o = c.NewDraft(s.body), newOptions(s.options)
	d.Queue = s.queue

	if err = c.RefuseTokenIn(o.text(callbackOptions.url) + o.text(failureCallbackOptions.url)); err == nil {
		group, err = groups.Address(c.Ctx(), c.Caller, d, s.destination)
	}
	if err != nil {
		return nil, nil, nil, err
	}
	if group != nil {
		o = inherit(d, s.options, group.Defaults)
	}

	var forwardAll bool
	if read(o, "Upstash-Header-Forward", &forwardAll, ParseBool); forwardAll {
		d.Header = forwardable(c, s.header)
	}
	return d, group, o, applyOptions(c, o, d)
}

// forwardable returns the headers that are the destination's business. Any that
// holds our token is not, and proxies copy the request's URL into several.
func forwardable(c *route.Call, header http.Header) http.Header {
	forwarded := http.Header{}
	for name, values := range header {
		text := strings.Join(values, "\n")
		holdsToken := c.HoldsToken(text) || strings.Contains(text, route.TokenParameter)
		if !isOption(name) && !message.IsConnectionHeader(name) && name != "Host" && !holdsToken {
			forwarded[name] = values
		}
	}
	return forwarded
}
