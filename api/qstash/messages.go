package qstash

import (
	"errors"
	"math"
	"net/http"
	"time"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

// readableAfterEnd lets a client read a message that it has only just published,
// however quickly that was delivered.
const readableAfterEnd = 10 * time.Second

var cancelSelector = selector{idsName: "messageIds", extra: []string{"async", "cursor", "host", "path"}, maxCount: math.MaxInt32}

// CancelLimit is the most that a bulk cancel with this count may take. The
// JavaScript SDK sends 100 unasked, and promises its caller every match.
func CancelLimit(count int) int {
	if count == 100 {
		return math.MaxInt
	}
	return count
}

type messageJSON struct {
	MessageID string `json:"messageId"`
	URL       string `json:"url"`
	contentJSON
	MaxRetries   int    `json:"maxRetries"`
	NotBefore    int64  `json:"notBefore"`
	CreatedAt    int64  `json:"createdAt"`
	ScheduleID   string `json:"scheduleId,omitempty"`
	SourceName   string `json:"sourceName,omitempty"`
	EventType    string `json:"eventType,omitempty"`
	TopicName    string `json:"topicName,omitempty"`
	URLGroup     string `json:"urlGroup,omitempty"`
	EndpointName string `json:"endpointName,omitempty"`
}

type cancelledJSON struct {
	Cancelled int `json:"cancelled"`
}

func renderMessage(c *route.Call, m *message.Message) (messageJSON, error) {
	content, err := renderContent(c, &m.Content)
	return messageJSON{
		MessageID:    m.ID,
		URL:          m.RedactedURL(),
		contentJSON:  content,
		MaxRetries:   m.Retries,
		NotBefore:    m.NotBefore.UnixMilli(),
		CreatedAt:    m.CreatedAt.UnixMilli(),
		ScheduleID:   m.ScheduleID,
		SourceName:   m.SourceName(),
		EventType:    m.SourceEventType(),
		TopicName:    m.Group,
		URLGroup:     m.Group,
		EndpointName: m.Endpoint,
	}, err
}

func getMessage(c *route.Call) error {
	id := c.Param("id")
	m, err := queue.GetOwn(c.Ctx(), c.App, id)
	if err == nil && !readable(m) {
		err = redisx.ErrNotFound
	}
	return route.One(c, m, apps.Missing(err, "message", id), renderMessage)
}

func readable(m *message.Message) bool {
	switch m.Phase {
	case message.Waiting, message.InFlight:
		return true
	case message.Delivered, message.Dead:
		return time.Since(m.UpdatedAt) < readableAfterEnd
	default:
		return false
	}
}

func cancelMessage(c *route.Call) error {
	err := queue.CancelMessage(c.Ctx(), c.Caller, c.Param("id"))
	if refusal, ok := errors.AsType[*apps.Error](err); ok && refusal.Kind == apps.Conflict {
		return &apps.NotFoundError{Kind: "message", Name: c.Param("id")} // as QStash answers for one that has ended
	} else if err != nil {
		return err
	}
	return c.Reply(http.StatusAccepted, cancelledJSON{1})
}

func cancelMessages(c *route.Call) error {
	s, err := cancelSelector.read(c)
	if err != nil {
		return err
	}
	var reply cancelledJSON
	if s.byID {
		reply.Cancelled, err = queue.CancelMessages(c.Ctx(), c.Caller, CancelLimit(s.count), s.ids)
	} else {
		reply.Cancelled, err = queue.CancelMessagesMatching(c.Ctx(), c.Caller, CancelLimit(s.count), s.filter)
	}
	if err != nil {
		return err
	}
	return c.Reply(http.StatusAccepted, reply)
}

func runMessageNow(c *route.Call) error {
	id := c.Param("id")
	err := queue.RunMessageNow(c.Ctx(), c.Caller, id)
	if errors.Is(err, queue.ErrNotWaiting) {
		return route.Errorf(http.StatusNotFound, "message %s is not waiting out a delay or a backoff", id)
	}
	return c.Done(err)
}
