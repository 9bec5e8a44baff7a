package qstash

import (
	"net/http"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/workflow"
)

// maxLoggedIDs is lower than for other calls, as each id's past is read in turn.
const maxLoggedIDs = 1000

var logSelector = selector{
	idsName:  "messageIds",
	extra:    []string{"bodyText", "cursor", "host", "messageId", "order", "path", "state"},
	maxCount: 1000,
}

type logJSON struct {
	Time      int64         `json:"time"`
	MessageID string        `json:"messageId"`
	State     message.State `json:"state"`
	URL       string        `json:"url"`
	optionsJSON
	Body                   []byte      `json:"body,omitempty"`
	Timeout                int64       `json:"timeout"`
	MaxRetries             int         `json:"maxRetries"`
	RetryDelayAlt          string      `json:"retryDelayExpr,omitempty"`
	CallbackHeaders        http.Header `json:"callbackHeaders,omitempty"`
	FailureCallbackHeaders http.Header `json:"failureCallbackHeaders,omitempty"`
	TopicName              string      `json:"topicName,omitempty"`
	EndpointName           string      `json:"endpointName,omitempty"`
	ScheduleID             string      `json:"scheduleId,omitempty"`
	SourceName             string      `json:"sourceName,omitempty"`
	EventType              string      `json:"eventType,omitempty"`
	NextDeliveryTime       int64       `json:"nextDeliveryTime,omitempty"`
	Erased                 bool        `json:"erased,omitempty"`

	Error           string      `json:"error,omitempty"`
	RedirectedTo    string      `json:"redirectedTo,omitempty"`
	ResponseStatus  int         `json:"responseStatus,omitempty"`
	ResponseBody    []byte      `json:"responseBody,omitempty"`
	ResponseHeader  http.Header `json:"responseHeader,omitempty"`
	ResponseHeaders http.Header `json:"responseHeaders,omitempty"`
}

func renderLog(c *route.Call, event *message.Event) (*logJSON, error) {
	m := event.Message
	content, err := renderContent(c, &m.Content)
	log := &logJSON{
		Time: event.Time.UnixMilli(), MessageID: m.ID, State: event.State, URL: m.RedactedURL(),
		optionsJSON:            content.optionsJSON,
		Body:                   append(content.BodyBase64, content.Body...), // one of them is empty
		Timeout:                m.AttemptTimeout().Milliseconds(),
		MaxRetries:             m.Retries,
		RetryDelayAlt:          m.RetryDelay,
		CallbackHeaders:        content.CallbackHeader,
		FailureCallbackHeaders: content.FailureCallbackHeader,
		TopicName:              m.Group,
		EndpointName:           m.Endpoint,
		ScheduleID:             m.ScheduleID,
		SourceName:             m.SourceName(),
		EventType:              m.SourceEventType(),
		NextDeliveryTime:       optionalMilli(event.NextAttempt),
		Erased:                 m.IsErased(),
	}
	if err == nil && event.Response != nil {
		var r message.Response
		r, err = workflow.RedactedResponse(c.Ctx(), c.Caller, m, *event.Response)
		log.Error, log.ResponseStatus, log.ResponseBody = r.Failure, r.Status, r.Body
		log.ResponseHeader, log.ResponseHeaders, log.RedirectedTo = r.Header, r.Header, r.RedirectedTo
	}
	return log, err
}

// listLogs serves the history as a list with the given name.
func listLogs(name string) route.Handler {
	return func(c *route.Call) error {
		s, err := logSelector.read(c)
		if err != nil {
			return err
		}
		if s.byID {
			s.filter = message.Filter{MessageIDs: s.ids}
		}
		if len(s.filter.MessageIDs) > maxLoggedIDs {
			return route.Invalid("logs can be read for %d message ids at a time", maxLoggedIDs)
		}

		var page queue.Page[*message.Event]
		if !s.byID || len(s.ids) > 0 {
			if page, err = history.Events(c.Ctx(), c.App, s.query()); err != nil {
				return err
			}
		}
		return route.StreamPage(c, name, page, renderLog)
	}
}
