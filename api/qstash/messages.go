package qstash

import (
	"net/http"
	"time"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/store"
)

// readableAfterEnd lets a client read a message that it has only just published,
// however quickly that was delivered.
const readableAfterEnd = 10 * time.Second

type messageJSON struct {
	MessageID string `json:"messageId"`
	URL       string `json:"url"`
	contentJSON
	MaxRetries int    `json:"maxRetries"`
	NotBefore  int64  `json:"notBefore"`
	CreatedAt  int64  `json:"createdAt"`
	ScheduleID string `json:"scheduleId,omitempty"`
}

type cancelledJSON struct {
	Cancelled int `json:"cancelled"`
}

func renderMessage(c *route.Call, m *message.Message) (messageJSON, error) {
	content, err := renderContent(c, &m.Content)
	return messageJSON{
		MessageID:   m.ID,
		URL:         m.URL,
		contentJSON: content,
		MaxRetries:  m.Retries,
		NotBefore:   m.NotBefore.UnixMilli(),
		CreatedAt:   m.CreatedAt.UnixMilli(),
		ScheduleID:  m.ScheduleID,
	}, err
}

func getMessage(c *route.Call) error {
	id := c.Param("id")
	m, err := c.App.Message(c.Ctx(), id)
	if err == nil && !readable(m) {
		err = store.ErrNotFound
	}
	if err != nil {
		return route.Missing(err, "message", id)
	}
	rendered, err := renderMessage(c, m)
	if err != nil {
		return err
	}
	return c.OK(rendered)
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
	id := c.Param("id")
	cancelled, err := c.App.Cancel(c.Ctx(), id)
	if err != nil {
		return err
	}
	if cancelled == 0 {
		return route.Missing(store.ErrNotFound, "message", id)
	}
	return c.Reply(http.StatusAccepted, cancelledJSON{cancelled})
}
