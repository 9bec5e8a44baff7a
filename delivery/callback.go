package delivery

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"

	"github.com/duepost/duepost/delivery/outbound"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
)

// maxReportedBody is the longest 2xx body that a callback carries whole.
const maxReportedBody = 4 << 20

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

// fitResponse cuts a response to what the store has room for, before callbacks copy it.
func fitResponse(app *apps.App, m *message.Message, outcome *message.Outcome) {
	switch response := &outcome.Response; {
	case outcome.Verdict != message.Succeeded:
		*response = app.FitResponse(response)
	case m.Callback != nil && !m.IsOwned() && len(response.Body) > outbound.MaxResponseBody && !app.TakeRoomForResult(response):
		response.Body, outcome.Incomplete = response.Body[:outbound.MaxResponseBody], "the response was cut, as the store is short of memory"
	}
}

// addCallbacks drafts the callbacks that an attempt on m calls for.
func addCallbacks(outcome *message.Outcome, m *message.Message, body []byte) {
	if m.Callback != nil && outcome.Verdict != message.HandedBack {
		outcome.Callback = draftCallback(m.Callback, m, newReport(m, body, outcome))
	}
	if m.FailureCallback != nil && outcome.Verdict == message.GiveUp {
		outcome.FailureCallback = draftCallback(m.FailureCallback, m, newReport(m, body, outcome))
	}
}

func newReport(m *message.Message, body []byte, outcome *message.Outcome) *report {
	answer := outcome.Response.ForCallback()
	answer.Body, answer.Error = neverNull(answer.Body), cmp.Or(answer.Error, outcome.Incomplete)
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
	hasCredential := slices.ContainsFunc(slices.Collect(maps.Keys(source.Header)), message.IsCredential)
	d.Redaction.Body = !source.Redaction.IsZero() || hasCredential || about.MentionsWebhook(about.SourceBody)
	return d
}
