package qstash

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/workflow"
)

// requestOptions names the options that shape one request.
type requestOptions struct {
	url, method, timeout, retries, retryDelay, delay, forward string
}

func newRequestOptions(stem string) requestOptions {
	return requestOptions{stem, stem + "-Method", stem + "-Timeout", stem + "-Retries", stem + "-Retry-Delay", stem + "-Delay", stem + "-Forward-"}
}

var (
	messageOptions         = newRequestOptions("Upstash")
	callbackOptions        = newRequestOptions("Upstash-Callback")
	failureCallbackOptions = newRequestOptions("Upstash-Failure-Callback")
)

// applyOptions changes d where an option is set.
func applyOptions(c *route.Call, o *options, d *message.Draft) error {
	o.refuseMisspelt()
	if o.text(workflow.RunIDHeader) != "" {
		o.fail(workflow.RunIDHeader, errors.New("only a publish can be part of a workflow run"))
	}
	for _, name := range message.BodyHeaders {
		if o.text(name) != "" {
			d.Header = withHeader(d.Header, name, o.header[name])
		}
	}
	o.readRequest(&messageOptions, &d.Request)
	parseDelay := message.ParseDelay
	if o.text("Upstash-Cron") != "" {
		parseDelay = durationUpTo(message.MaxDelay) // below zero would ask to be sent before the tick
	}
	read(o, messageOptions.delay, &d.Delay, parseDelay)
	read(o, "Upstash-Not-Before", &d.NotBefore, parseNotBefore)
	o.readFlow(d)
	o.readLabels(d)
	o.readRedaction(&d.Redaction)
	o.readCallback(c, &callbackOptions, &d.Callback, d.Retries)
	o.readCallback(c, &failureCallbackOptions, &d.FailureCallback, d.Retries)
	return o.err
}

func (o *options) readRequest(names *requestOptions, r *message.Request) {
	read(o, names.method, &r.Method, message.ParseMethod)
	read(o, names.timeout, &r.Timeout, positiveDurationUpTo(message.MaxTimeout))
	read(o, names.retries, &r.Retries, integerIn(0, message.MaxRetries))
	read(o, names.retryDelay, &r.RetryDelay, parseRetryDelay)

	for name, values := range o.header {
		if name, ok := strings.CutPrefix(name, names.forward); ok && !message.IsConnectionHeader(name) {
			r.Header = withHeader(r.Header, name, values)
		}
	}
	o.fail(names.forward, message.CheckHeader(r.Header))
}

func withHeader(header http.Header, name string, values []string) http.Header {
	if header == nil {
		header = http.Header{}
	}
	header[name] = values
	return header
}

func (o *options) readCallback(c *route.Call, names *requestOptions, callback **message.Callback, retries int) {
	if *callback == nil {
		if o.text(names.url) == "" {
			return
		}
		*callback = &message.Callback{Request: message.Request{Method: http.MethodPost, Retries: retries}}
	}
	read(o, names.url, &(*callback).URL, c.ParseURL)
	read(o, names.delay, &(*callback).Delay, message.ParseDelay)
	o.readRequest(names, &(*callback).Request)
}

func (o *options) readLabels(d *message.Draft) {
	const name = "Upstash-Label"
	if labels := SplitLists(message.Texts(o.header[name])); len(labels) > 0 {
		o.fail(name, message.CheckLabels(labels))
		d.Labels = labels
	}
}

// readRedaction only adds, so that retrying a dead letter cannot reveal it.
func (o *options) readRedaction(r *message.Redaction) {
	const name = "Upstash-Redact-Fields"
	for _, field := range SplitLists(o.header[name]) {
		kind, header, named := strings.Cut(strings.TrimSuffix(field, "]"), "[")
		kind = strings.TrimSuffix(strings.ToLower(strings.TrimSpace(kind)), "s")
		header = http.CanonicalHeaderKey(strings.TrimSpace(header))
		switch {
		case kind == "body" && !named:
			r.Body = true
		case kind == "header" && !named:
			r.AllHeaders = true
		case kind == "header" && message.CheckHeader(http.Header{header: nil}) == nil:
			// Publishers write the name both as they set it and as it is delivered.
			if header = strings.TrimPrefix(header, messageOptions.forward); !r.HidesHeader(header) {
				r.Headers = append(r.Headers, header)
			}
		default:
			o.fail(name, fmt.Errorf("%.60q is not body, header or header[Name]", field))
		}
	}
}

// mergingOptions switch on deduplication or debouncing.
var mergingOptions = []string{"Upstash-Deduplication-Id", "Upstash-Content-Based-Deduplication", "Duepost-Debounce-Key"}

// readMerging reads the options by which publishes become one message.
func (o *options) readMerging(d *message.Draft) error {
	d.Dedup.Window = message.DefaultDedupWindow
	read(o, "Upstash-Deduplication-Id", &d.Dedup.ID, parseKey)
	read(o, "Upstash-Content-Based-Deduplication", &d.Dedup.ByContent, ParseBool)
	read(o, "Duepost-Deduplication-Window", &d.Dedup.Window, positiveDurationUpTo(message.MaxDedupWindow))

	read(o, "Duepost-Debounce-Key", &d.Debounce.Key, parseKey)
	read(o, "Duepost-Debounce-Quiet", &d.Debounce.Quiet, positiveDurationUpTo(message.MaxDelay))
	read(o, "Duepost-Debounce-Max-Wait", &d.Debounce.MaxWait, positiveDurationUpTo(message.MaxDelay))
	switch debounce := &d.Debounce; {
	case *debounce == message.Debounce{}:
	case debounce.Key == "" || debounce.Quiet == 0:
		o.fail("Duepost-Debounce-Key", errors.New("debouncing needs both it and Duepost-Debounce-Quiet"))
	case d.Delay != 0 || !d.NotBefore.IsZero():
		o.fail("Duepost-Debounce-Key", errors.New("a debounced message cannot also have a delay"))
	case debounce.MaxWait == 0:
		debounce.MaxWait = message.MaxDelay
	}
	return o.err
}
