package rig

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/duepost/duepost/bench/orders"
)

const (
	defaultBodyBytes = 256
	numberWidth      = 10 // a body starts with its message's number
)

// Load describes messages to publish. Only Messages is required; the functions
// take a message's index.
type Load struct {
	Messages  int
	BodyBytes int           // 256 by default
	Orders    bool          // in place of those bytes, the JSON of package orders
	Batch     int           // messages in a request to /v2/batch, which ignores Route and Header
	Gap       time.Duration // between requests; by default, none
	PublishBy time.Time     // publishing fails if it takes longer

	Hosts []*Receiver // taken in turn; the rig's receiver by default
	Path  string      // on the host

	// Customer makes the load webhooks, and names the customer of each. Messages then counts their deliveries.
	Customer func(int) string

	Route  func(int) string // what precedes the destination; "/v2/publish/" by default
	Header func(int) string // extra lines, each ending in CRLF
	Delay  func(int) time.Duration
}

// encoder writes a load's requests.
type encoder struct {
	Load
	first       int
	bodyBytes   int
	contentType string
	padding     string
	urls        []string
	headers     string
}

func (r *Rig) newEncoder(load Load) *encoder {
	e := &encoder{
		Load:        load,
		first:       r.published,
		bodyBytes:   cmp.Or(load.BodyBytes, defaultBodyBytes),
		contentType: "text/plain",
	}
	if load.Orders {
		e.bodyBytes, e.contentType = orders.Size, "application/json"
	} else if load.Customer != nil {
		e.contentType, e.Batch = "application/json", FanOut
	}
	e.headers = " HTTP/1.1\r\nHost: " + r.addr + "\r\nAuthorization: Bearer " + token + "\r\nContent-Type: " + e.contentType + "\r\n"
	r.published += load.Messages

	var padding strings.Builder
	size := e.bodyBytes - numberWidth
	for padding.Len() < size {
		padding.WriteString(rand.Text())
	}
	e.padding = padding.String()[:size]

	if load.Hosts == nil {
		load.Hosts = []*Receiver{r.Receiver}
	}
	for _, host := range load.Hosts {
		e.urls = append(e.urls, host.origin+cmp.Or(load.Path, "/hook"))
	}
	return e
}

func (e *encoder) delay(i int) time.Duration {
	if e.Delay == nil {
		return 0
	}
	return e.Delay(i)
}

// appendRequest appends the request for the messages from index i up to end.
func (e *encoder) appendRequest(out []byte, i, end int) []byte {
	if e.Customer != nil {
		return e.appendWebhook(out, i)
	} else if e.Batch > 0 {
		return e.appendBatch(out, i, end)
	}
	route := "/v2/publish/"
	if e.Route != nil {
		route = e.Route(i)
	}
	out = fmt.Appendf(out, "POST %s%s%s", route, e.urls[i%len(e.urls)], e.headers)
	if e.Header != nil {
		out = append(out, e.Header(i)...)
	}
	if e.Delay != nil {
		out = fmt.Appendf(out, "Upstash-Delay: %dms\r\n", e.Delay(i).Milliseconds())
	}
	if e.Path == FailingPath {
		out = append(out, "Upstash-Retries: 0\r\n"...)
	}
	out = fmt.Appendf(out, "Content-Length: %d\r\n\r\n", e.bodyBytes)
	return e.appendBody(out, i)
}

func (e *encoder) appendBatch(out []byte, i, end int) []byte {
	items := make([]byte, 0, (end-i)*(e.bodyBytes+300))
	var body []byte
	for ; i < end; i++ {
		items = fmt.Appendf(items, `,{"destination":"%s","headers":{"Content-Type":"%s"`, e.urls[i%len(e.urls)], e.contentType)
		if e.Path == FailingPath {
			items = append(items, `,"Upstash-Retries":"0"`...)
		}
		if e.Delay != nil {
			items = fmt.Appendf(items, `,"Upstash-Delay":"%dms"`, e.Delay(i).Milliseconds())
		}
		items = append(items, `},"body":"`...)
		body = e.appendBody(body[:0], i)
		items = append(append(items, bytes.ReplaceAll(body, []byte(`"`), []byte(`\"`))...), `"}`...)
	}
	items[0] = '['
	return fmt.Appendf(out, "POST /v2/batch%sContent-Length: %d\r\n\r\n%s]", e.headers, len(items)+1, items)
}

func (e *encoder) appendBody(out []byte, i int) []byte {
	if e.Orders {
		return orders.Append(out, e.first+i)
	}
	return append(fmt.Appendf(out, "%0*d", numberWidth, e.first+i), e.padding...)
}
