// Package message holds duepost's domain types and the rules that make them
// valid. It does no I/O.
//
// The msgpack tags are the stored format: add fields freely, but never reuse
// or retype a tag.
package message

import (
	"fmt"
	"net/http"
	"time"

	"github.com/duepost/duepost/internal/destination"
)

// Request says what to send, and how hard to try.
type Request struct {
	URL        string        `msgpack:"u,omitempty"`
	Method     string        `msgpack:"m"`
	Header     http.Header   `msgpack:"h,omitempty"`
	Timeout    time.Duration `msgpack:"t,omitempty"` // per attempt; zero means DefaultTimeout
	Retries    int           `msgpack:"r"`           // beyond the first attempt
	RetryDelay string        `msgpack:"d,omitempty"` // an expression; empty means the default backoff
	// WholeResponse, if set, is the most bytes of a response that must arrive whole.
	// Otherwise only the start of one is kept.
	WholeResponse int `msgpack:"W,omitempty"`
}

// AttemptTimeout is how long one attempt may take.
func (r *Request) AttemptTimeout() time.Duration {
	if r.Timeout == 0 {
		return DefaultTimeout
	}
	return r.Timeout
}

// Content is everything about a message that its publisher chose. It never
// changes once accepted.
type Content struct {
	Request `msgpack:",inline"`

	// Body is nil while a large body is known only by its Blob.
	Body []byte `msgpack:"b,omitempty"`
	Blob *Blob  `msgpack:"B,omitempty"`

	Queue string `msgpack:"q,omitempty"`
	// PullQueue makes it a message that a consumer fetches. It then has no URL.
	PullQueue string `msgpack:"p,omitempty"`
	Flow      *Flow  `msgpack:"f,omitempty"`

	Callback        *Callback `msgpack:"c,omitempty"` // after every attempt
	FailureCallback *Callback `msgpack:"C,omitempty"` // once, on becoming a dead letter
	// SourceDeadLetter is set on a failure callback's own message. See CompleteBody.
	SourceDeadLetter string `msgpack:"D,omitempty"`

	// ReplayOf is the id of the message that this one is a copy of: a dead letter's, or one sent again.
	ReplayOf string `msgpack:"o,omitempty"`

	// Run is set on a message that is part of a workflow run.
	Run *RunLink `msgpack:"R,omitempty"`
	// Webhook is set on a message that is part of a webhook to a customer.
	Webhook *WebhookLink `msgpack:"K,omitempty"`
	// Source is set on a message that a provider's event made.
	Source *SourceLink `msgpack:"S,omitempty"`
	// Alert is set on a notice, and names the alert that it is for. No publisher can set it.
	Alert string `msgpack:"A,omitempty"`

	// StandardWebhook signs as Standard Webhooks does, in place of the JWT.
	StandardWebhook bool      `msgpack:"w,omitempty"`
	Labels          []string  `msgpack:"l,omitempty"`
	Redaction       Redaction `msgpack:"x,omitempty"`

	// Trace holds the headers that place its attempts in the publisher's trace.
	Trace map[string]string `msgpack:"T,omitempty"`

	CallerIP   string `msgpack:"i,omitempty"`
	ScheduleID string `msgpack:"s,omitempty"`
	Group      string `msgpack:"g,omitempty"`
	Endpoint   string `msgpack:"e,omitempty"` // its name in the group

	// Damage says why the store could not read the message. It is then never sent.
	Damage string `msgpack:"Z,omitempty"`
}

// Callback is a request to make about an attempt.
type Callback struct {
	Request `msgpack:",inline"`
	Delay   time.Duration `msgpack:"y,omitempty"`
}

// CompleteBody puts the dead letter's id into a failure callback's JSON, which
// had to be written before the store chose that id.
func (c *Content) CompleteBody(body []byte) []byte {
	if c.SourceDeadLetter == "" || len(body) == 0 {
		return body
	}
	return append(fmt.Appendf(nil, `{"dlqId":%q,`, c.SourceDeadLetter), body[1:]...)
}

// IsOwned reports whether the message is part of something larger, which decides what it sends.
func (c *Content) IsOwned() bool {
	return c.Run != nil
}

// BodySize is the body's length, whether or not it is loaded.
func (c *Content) BodySize() int {
	if c.Blob != nil {
		return c.Blob.Size
	}
	return len(c.Body)
}

// Blob names a body that is stored apart from the messages that share it.
type Blob struct {
	ID   string `msgpack:"i"`
	Size int    `msgpack:"n"`
}

// Draft is a message on its way into the store.
type Draft struct {
	Content

	Delay     time.Duration
	NotBefore time.Time // beats Delay

	Dedup    Dedup
	Debounce Debounce

	// NeedsQueue refuses it if its queue or pull queue does not exist, rather than creating that.
	NeedsQueue bool

	// HoldsUp names a queue whose next message waits for this one, a callback.
	HoldsUp string

	parsed destination.URL // see SetDestination
}

// SetDestination sets the URL, and keeps its parts so that it is not parsed again.
func (d *Draft) SetDestination(url destination.URL) {
	d.URL, d.parsed = url.Text, url
}

// Destination returns the parts of the URL. They are empty for a bad one, whose
// attempts fail with the reason.
func (d *Draft) Destination() destination.URL {
	if d.parsed.Text == d.URL {
		return d.parsed
	}
	url, _ := destination.Parse(d.URL)
	return url
}

// Dedup makes drafts into one message for Window, if they have the same ID or,
// with ByContent, the same Fingerprint. A group's endpoints count apart.
type Dedup struct {
	ID        string
	ByContent bool
	Window    time.Duration
}

// Debounce makes a draft replace the one still waiting with the same Key. It
// falls due after Quiet, and at most MaxWait after the first of those it follows.
type Debounce struct {
	Key            string
	Quiet, MaxWait time.Duration
}

// Receipt is the store's answer to a Draft.
type Receipt struct {
	ID           string
	Deduplicated bool // ID is that of an earlier message
}

// Message is an accepted message and how far it has come.
type Message struct {
	Content

	ID        string
	CreatedAt time.Time
	NotBefore time.Time // when its latest wait ends or ended
	UpdatedAt time.Time
	Phase     Phase
	Retried   int    // attempts that have failed
	HoldsUp   string // see Draft

	// DeadLetterID names the dead letter that it became, which may be gone since.
	DeadLetterID string
}

// Attempts is how many a dead letter had.
func (m *Message) Attempts() int {
	return m.Retried + 1
}

// CanBeResent reports whether the message may be sent again. One that failed is replayed from its dead letter instead.
func (m *Message) CanBeResent() bool {
	return (m.Phase == Delivered || m.Phase == Cancelled) && !m.IsOwned() && m.Damage == ""
}

// Replay drafts a new message with the same content.
func (m *Message) Replay() *Draft {
	d := &Draft{Content: m.Content}
	d.ReplayOf = m.ID
	return d
}

// Phase is where a message is in its life.
type Phase string

// A message starts Waiting and ends Delivered, Cancelled or Dead.
const (
	Waiting    Phase = "waiting"
	InFlight   Phase = "in-flight"
	Cancelling Phase = "cancelling" // cancelled in flight; the request is being aborted
	Delivered  Phase = "delivered"
	Cancelled  Phase = "cancelled"
	Dead       Phase = "dead"
)

// Response is how an attempt ended.
type Response struct {
	Status  int         `msgpack:"s,omitempty"` // zero if no response came
	Header  http.Header `msgpack:"h,omitempty"`
	Body    []byte      `msgpack:"b,omitempty"`
	Failure string      `msgpack:"f,omitempty"` // why it was not a delivery
	// RedirectedTo is the last URL that a redirect led to, with its password masked.
	RedirectedTo string `msgpack:"r,omitempty"`

	// These are set on an attempt to deliver a webhook, whose URL is not its message's
	// but its endpoint's at the time. The URL's password is masked.
	AttemptID string        `msgpack:"i,omitempty"`
	URL       string        `msgpack:"u,omitempty"`
	Took      time.Duration `msgpack:"t,omitempty"`
}

// DeadLetter is a message that ran out of attempts, with its last response.
type DeadLetter struct {
	ID       string
	Message  *Message
	Response Response

	// Moved says that it was read from the database. ReadAt is then the store's mark of
	// that moment, by which a script can tell that it has not been removed since.
	Moved  bool
	ReadAt int64
}
