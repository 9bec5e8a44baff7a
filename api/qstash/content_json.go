package qstash

import (
	"net/http"
	"time"
	"unicode/utf8"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/message"
)

// contentJSON is what messages, dead letters and schedules have in common. Where
// the SDKs disagree on a name, both are sent.
type contentJSON struct {
	Method      string      `json:"method"`
	Header      http.Header `json:"header,omitempty"`
	Body        string      `json:"body,omitempty"`
	BodyBase64  []byte      `json:"bodyBase64,omitempty"`
	RetryDelay  string      `json:"retryDelayExpression,omitempty"`
	CallerIP    string      `json:"callerIP,omitempty"`
	CallerIPAlt string      `json:"callerIp,omitempty"`
}

func renderContent(c *route.Call, content *message.Content) (contentJSON, error) {
	body, err := c.App.Body(c.Ctx(), content)
	rendered := contentJSON{
		Method:      content.Method,
		Header:      content.Header,
		RetryDelay:  content.RetryDelay,
		CallerIP:    content.CallerIP,
		CallerIPAlt: content.CallerIP,
	}
	rendered.Body, rendered.BodyBase64 = textOrBytes(body)
	return rendered, err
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
