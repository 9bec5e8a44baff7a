package route

import (
	"errors"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/workflow"
)

// RedactionKey returns the app's key for stand-ins, which a call reads once.
func (c *Call) RedactionKey() (_ message.RedactionKey, err error) {
	if c.redactionKey == "" {
		c.redactionKey, err = c.App.RedactionKey(c.Ctx())
	}
	return c.redactionKey, err
}

// Redacted is the one way from stored content to an answer, and so the place where
// values are redacted.
func (c *Call) Redacted(content *message.Content) (message.Content, error) {
	key, err := c.RedactionKey()
	if err != nil {
		return message.Content{}, err
	}
	body, err := queue.Body(c.Ctx(), c.App, content)
	if errors.Is(err, redisx.ErrNotFound) {
		err = nil // trimmed since its message was read; the rest of a list still stands
	}
	return content.Redacted(key, body), err
}

// RedactedResponse does the same for a response to m.
func (c *Call) RedactedResponse(m *message.Message, response message.Response) (message.Response, error) {
	redaction := m.Redaction
	// A workflow's error may name a webhook, which a step's message does not know of.
	if m.Run != nil && response.Failure != "" {
		if run, err := workflow.GetWithoutEntries(c.Ctx(), c.App, m.Run.Key); err == nil {
			redaction = run.Redaction()
		} else if !errors.Is(err, redisx.ErrNotFound) {
			return message.Response{}, err
		}
	}
	return redaction.RedactResponse(response), nil
}

// SoughtURLs returns what a filter's URLs stand for. A reader's are masked, lest it
// try passwords. A manager's are not, lest it cancel what differs only in a password.
func (c *Call) SoughtURLs(urls []string) []string {
	if c.Token.Scopes&auth.Manage != 0 {
		return urls
	}
	masked := make([]string, len(urls))
	for i, url := range urls {
		masked[i] = message.RedactURL(url)
	}
	return masked
}
