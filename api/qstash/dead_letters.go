package qstash

import (
	"net/http"
	"slices"
	"strings"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/workflow"
)

var deadLetterSelector = selector{
	idsName:  "dlqIds",
	extra:    []string{"bodyText", "cursor", "messageId", "order", "responseStatus", "source"},
	maxCount: 100,
}

// DeadLetterJSON is a dead letter as the API shows it.
type DeadLetterJSON struct {
	DlqID string `json:"dlqId"`
	messageJSON
	ResponseStatus     int         `json:"responseStatus"`
	ResponseHeader     http.Header `json:"responseHeader,omitempty"`
	ResponseBody       string      `json:"responseBody,omitempty"`
	ResponseBodyBase64 []byte      `json:"responseBodyBase64,omitempty"`
	Error              string      `json:"error,omitempty"`
	RedirectedTo       string      `json:"redirectedTo,omitempty"`
}

// RenderDeadLetter shows a dead letter.
func RenderDeadLetter(c *route.Call, letter *message.DeadLetter) (*DeadLetterJSON, error) {
	m, err := renderMessage(c, letter.Message)
	if err != nil {
		return nil, err
	}
	response, err := workflow.RedactedResponse(c.Ctx(), c.Caller, letter.Message, letter.Response)
	rendered := &DeadLetterJSON{
		DlqID:          letter.ID,
		messageJSON:    m,
		ResponseStatus: response.Status,
		ResponseHeader: response.Header,
		Error:          response.Failure,
		RedirectedTo:   response.RedirectedTo,
	}
	rendered.ResponseBody, rendered.ResponseBodyBase64 = textOrBytes(response.Body)
	return rendered, err
}

// selectDeadLetters returns a page of what s selects. Ids that name nothing are
// returned apart, since only some routes mind them.
func selectDeadLetters(c *route.Call, s *selection) (page queue.Page[*message.DeadLetter], unknown []string, err error) {
	if !s.byID {
		page, err = deadletters.List(c.Ctx(), c.App, s.query())
		return page, nil, err
	}
	if page.Items, err = deadletters.GetAll(c.Ctx(), c.App, s.ids...); err != nil {
		return page, nil, err
	}
	found := map[string]bool{}
	for _, letter := range page.Items {
		found[letter.ID] = true
	}
	return page, slices.DeleteFunc(slices.Clone(s.ids), func(id string) bool { return found[id] }), nil
}

func (p *publisher) listDeadLetters(c *route.Call) error {
	if strings.EqualFold(c.Query("source"), "workflow") {
		return p.workflows.ListDeadLetters(c)
	}
	s, err := deadLetterSelector.read(c)
	if err != nil {
		return err
	}
	page, _, err := selectDeadLetters(c, s)
	if err != nil {
		return err
	}
	return route.StreamPage(c, "messages", page, RenderDeadLetter)
}

func getDeadLetter(c *route.Call) error {
	letter, err := deadletters.Get(c.Ctx(), c.App, c.Param("id"))
	return route.One(c, letter, apps.Missing(err, "dead letter", c.Param("id")), RenderDeadLetter)
}

func deleteDeadLetter(c *route.Call) error {
	return c.Done(deadletters.DeleteOne(c.Ctx(), c.Caller, c.Param("id")))
}

func deleteDeadLetters(c *route.Call) error {
	s, err := deadLetterSelector.read(c)
	if err != nil {
		return err
	}
	var reply struct {
		Deleted int    `json:"deleted"`
		Cursor  string `json:"cursor,omitempty"`
	}
	if !s.byID {
		page, err := deadletters.List(c.Ctx(), c.App, s.query())
		if err != nil {
			return err
		}
		s.ids, reply.Cursor = deadletters.IDs(page.Items), page.Cursor
	}
	if reply.Deleted, err = deadletters.DeleteSelected(c.Ctx(), c.Caller, s.described(), s.ids); err != nil {
		return err
	}
	return c.OK(reply)
}
