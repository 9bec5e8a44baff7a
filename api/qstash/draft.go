package qstash

import (
	"errors"
	"net/http"
	"strings"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/destination"
	"github.com/duepost/duepost/internal/message"
)

// unservedOptions would change what a message does, so they cannot be ignored.
var unservedOptions = []string{
	"Upstash-Callback", "Upstash-Failure-Callback", "Upstash-Flow-Control-Key", "Upstash-Header-Forward",
	"Upstash-Label", "Upstash-Queue-Name", "Upstash-Redact-Fields", "Upstash-Workflow-Runid",
}

// connectionHeaders describe one hop, and so cannot be forwarded.
var connectionHeaders = map[string]bool{
	"Connection": true, "Content-Length": true, "Expect": true, "Keep-Alive": true, "Proxy-Authorization": true,
	"Proxy-Connection": true, "Te": true, "Trailer": true, "Transfer-Encoding": true, "Upgrade": true,
}

// newDraft returns a draft with the defaults.
func newDraft(c *route.Call, body []byte) *message.Draft {
	return &message.Draft{Content: message.Content{
		Request:  message.Request{Method: http.MethodPost, Retries: message.DefaultRetries},
		Body:     body,
		CallerIP: c.ClientIP(),
	}}
}

// parseURL accepts a URL that the guard does not already know to be forbidden.
func (p *publisher) parseURL(text string) (string, error) {
	url, err := destination.Parse(text)
	if err != nil {
		return "", err
	}
	return url.Text, p.guard.CheckHost(url.Host)
}

// applyOptions changes d where an option is set.
func (p *publisher) applyOptions(o *options, d *message.Draft) error {
	for _, name := range unservedOptions {
		if o.text(name) != "" {
			o.fail(name, errors.New("duepost does not serve this feature"))
		}
	}

	if contentType := o.text("Content-Type"); contentType != "" {
		d.Header = withHeader(d.Header, "Content-Type", []string{contentType})
	}
	o.readRequest("Upstash-", &d.Request)
	read(o, "Upstash-Delay", &d.Delay, durationUpTo(message.MaxDelay))
	read(o, "Upstash-Not-Before", &d.NotBefore, parseNotBefore)
	return o.err
}

// readRequest reads the options, named with prefix, that shape one request.
func (o *options) readRequest(prefix string, r *message.Request) {
	read(o, prefix+"Method", &r.Method, message.ParseMethod)
	read(o, prefix+"Timeout", &r.Timeout, durationUpTo(message.MaxTimeout))
	read(o, prefix+"Retries", &r.Retries, integerIn(0, message.MaxRetries))
	read(o, prefix+"Retry-Delay", &r.RetryDelay, parseRetryDelay)

	forward := prefix + "Forward-"
	for name, values := range o.header {
		if name, ok := strings.CutPrefix(name, forward); ok && !connectionHeaders[name] {
			r.Header = withHeader(r.Header, name, values)
		}
	}
	o.fail(forward+"*", message.CheckHeader(r.Header))
}

func withHeader(header http.Header, name string, values []string) http.Header {
	if header == nil {
		header = http.Header{}
	}
	header[name] = values
	return header
}

// readDedup comes last, since the content it may be keyed on must be complete.
func (o *options) readDedup(d *message.Draft) error {
	var id string
	var byContent bool
	read(o, "Upstash-Deduplication-Id", &id, parseKey)
	read(o, "Upstash-Content-Based-Deduplication", &byContent, parseBool)

	d.DedupWindow = message.DefaultDedupWindow
	switch {
	case id != "":
		d.DedupKey = "id:" + id
	case byContent:
		d.DedupKey = "content:" + d.Fingerprint()
	}
	return o.err
}
