package qstash

import (
	"net/http"
	"time"
	"unicode/utf8"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
)

// optionsJSON is what messages, dead letters, schedules and logs have in common.
// Where the SDKs disagree on a name, both are sent.
type optionsJSON struct {
	Method          string      `json:"method"`
	Header          http.Header `json:"header,omitempty"`
	RetryDelay      string      `json:"retryDelayExpression,omitempty"`
	Callback        string      `json:"callback,omitempty"`
	FailureCallback string      `json:"failureCallback,omitempty"`
	QueueName       string      `json:"queueName,omitempty"`
	PullQueue       string      `json:"pullQueue,omitempty"`
	Label           string      `json:"label,omitempty"`
	Labels          []string    `json:"labels,omitempty"`
	FlowControlKey  string      `json:"flowControlKey,omitempty"`
	Parallelism     int         `json:"parallelism,omitempty"`
	Rate            int         `json:"rate,omitempty"`
	Period          int64       `json:"period,omitempty"`
	CallerIP        string      `json:"callerIP,omitempty"`
	CallerIPAlt     string      `json:"callerIp,omitempty"`
}

// contentJSON adds what logs spell in their own way.
type contentJSON struct {
	optionsJSON
	Body                  string      `json:"body,omitempty"`
	BodyBase64            []byte      `json:"bodyBase64,omitempty"`
	CallbackHeader        http.Header `json:"callbackHeader,omitempty"`
	FailureCallbackHeader http.Header `json:"failureCallbackHeader,omitempty"`
}

func renderContent(c *route.Call, stored *message.Content) (contentJSON, error) {
	content, err := queue.Redacted(c.Ctx(), c.Caller, stored)
	r := contentJSON{optionsJSON: optionsJSON{
		Method:      content.Method,
		Header:      content.Header,
		RetryDelay:  content.RetryDelay,
		QueueName:   content.Queue,
		PullQueue:   content.PullQueue,
		Labels:      content.Labels,
		CallerIP:    content.CallerIP,
		CallerIPAlt: content.CallerIP,
	}}
	r.Body, r.BodyBase64 = textOrBytes(content.Body)
	if len(content.Labels) > 0 {
		r.Label = content.Labels[0]
	}
	if flow := content.Flow; flow != nil {
		r.FlowControlKey, r.Parallelism, r.Rate, r.Period = flow.Key, flow.Parallelism, flow.Rate, wholeSeconds(flow.Period)
	}
	if callback := content.Callback; callback != nil {
		r.Callback, r.CallbackHeader = callback.URL, callback.Header
	}
	if callback := content.FailureCallback; callback != nil {
		r.FailureCallback, r.FailureCallbackHeader = callback.URL, callback.Header
	}
	return r, err
}

// textOrBytes returns body as text if JSON can carry it unchanged.
func textOrBytes(body []byte) (string, []byte) {
	if utf8.Valid(body) {
		return string(body), nil
	}
	return "", body
}

// optionalMilli is zero, and so left out, for the zero time.
func optionalMilli(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

// wholeSeconds rounds up, so that what is set never reads as unset.
func wholeSeconds(d time.Duration) int64 {
	return int64((d + time.Second - 1) / time.Second)
}
