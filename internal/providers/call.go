package providers

import (
	"net/url"
	"strings"
	"sync"
	"time"
)

// call is one request while it is judged.
type call struct {
	Request
	provider Provider
	settings Settings
	now      time.Time
	body     func() (any, error)
}

func newCall(p Provider, request Request, settings Settings, now time.Time) *call {
	return &call{Request: request, provider: p, settings: settings, now: now, body: sync.OnceValues(request.parseBody)}
}

func (c *call) query() url.Values {
	_, raw, _ := strings.Cut(c.URL, "?")
	values, _ := url.ParseQuery(raw) // a malformed parameter does not hide the others
	return values
}

// required returns a header without which the request cannot be verified.
func (c *call) required(header string) (string, error) {
	value := c.Header.Get(header)
	if value == "" {
		return "", unauthorized("the %s header is missing: check that the sender has a secret, and that the source names the right provider", header)
	}
	return value, nil
}

// field finds some text in a request. The text is empty if it is not there.
type field func(*call) (string, error)

func (f field) read(c *call) (string, error) {
	if f == nil {
		return "", nil
	}
	return f(c)
}

func inHeader(name string) field {
	return func(c *call) (string, error) { return c.Header.Get(name), nil }
}

// inBody finds a string by a path of names and indexes.
func inBody(path ...any) field {
	return func(c *call) (string, error) {
		body, err := c.body()
		return textAt(body, path...), err
	}
}

func textAt(value any, path ...any) string {
	text, _ := valueAt(value, path...).(string)
	return text
}

func valueAt(value any, path ...any) any {
	for _, step := range path {
		switch step := step.(type) {
		case string:
			object, _ := value.(map[string]any)
			value = object[step]
		case int:
			list, _ := value.([]any)
			if step >= len(list) {
				return nil
			}
			value = list[step]
		}
	}
	return value
}
