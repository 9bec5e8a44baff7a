package delivery

import (
	"encoding/json"
	"maps"
	"net/http"

	"github.com/duepost/duepost/internal/message"
)

// report is the body of a callback, in QStash's shape.
type report struct {
	message.CallbackResponse
	Retried    int `json:"retried"`
	MaxRetries int `json:"maxRetries"`

	SourceMessageID string      `json:"sourceMessageId"`
	URL             string      `json:"url"`
	Method          string      `json:"method"`
	SourceHeader    http.Header `json:"sourceHeader,omitempty"`
	SourceBody      []byte      `json:"sourceBody"`
	NotBefore       int64       `json:"notBefore"`
	CreatedAt       int64       `json:"createdAt"`
	CallerIP        string      `json:"callerIP"`
	TopicName       string      `json:"topicName,omitempty"`
	EndpointName    string      `json:"endpointName,omitempty"`
	ScheduleID      string      `json:"scheduleId,omitempty"`
}

// addCallbacks drafts the callbacks that an attempt on m calls for.
func addCallbacks(outcome *message.Outcome, m *message.Message, body []byte) {
	if m.Callback != nil && outcome.Verdict != message.HandedBack {
		outcome.Callback = draftCallback(m.Callback, m, newReport(m, body, &outcome.Response))
	}
	if m.FailureCallback != nil && outcome.Verdict == message.GiveUp {
		outcome.FailureCallback = draftCallback(m.FailureCallback, m, newReport(m, body, &outcome.Response))
	}
}

func newReport(m *message.Message, body []byte, response *message.Response) *report {
	answer := response.ForCallback()
	answer.Body = neverNull(answer.Body)
	return &report{
		CallbackResponse: answer,
		Retried:          m.Retried, MaxRetries: m.Retries,
		SourceMessageID: m.ID, URL: m.RedactedURL(), Method: m.Method, SourceHeader: message.TextHeader(m.Header), SourceBody: neverNull(body),
		NotBefore: m.NotBefore.UnixMilli(), CreatedAt: m.CreatedAt.UnixMilli(), CallerIP: m.CallerIP,
		TopicName: m.Group, EndpointName: m.Endpoint, ScheduleID: m.ScheduleID,
	}
}

func neverNull(body []byte) []byte {
	if body == nil {
		return []byte{}
	}
	return body
}

func draftCallback(callback *message.Callback, source *message.Message, about *report) *message.Draft {
	d := &message.Draft{Delay: callback.Delay, HoldsUp: source.Queue}
	d.Request, d.Trace, d.CallerIP = callback.Request, source.Trace, source.CallerIP
	d.Body, _ = json.Marshal(about) // it holds nothing that can fail

	d.Header = http.Header{}
	maps.Copy(d.Header, callback.Header)
	d.Header.Set("Content-Type", "application/json")
	d.Header.Del("Content-Encoding")

	// The report holds the source's headers and body, whichever of them is hidden.
	d.Redaction = source.Redaction
	d.Redaction.Body = !source.Redaction.IsZero() || about.MentionsWebhook(about.SourceBody)
	return d
}
