package sources

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/providers"
)

// match returns the routes that take an event. One whose condition fails does not, and has a problem instead.
// An event is refused if a condition needs its body and that cannot be read.
func (s *Source) match(request *Request, event *providers.Result) (matched []*Route, failures []Problem, refusal error) {
	read := sync.OnceValues(func() (variables, error) { return variablesOf(request, event) })
	for i := range s.Routes {
		route := &s.Routes[i]
		takes, err := route.takes(event.Type, read)
		switch {
		case errors.As(err, new(*providers.Refusal)):
			return nil, nil, err
		case err != nil:
			failures = append(failures, Problem{Route: i + 1, Cause: message.Summary(fmt.Sprint("when: ", err)), Count: 1})
		case takes:
			matched = append(matched, route)
		}
	}
	return matched, failures, nil
}

func (r *Route) takes(eventType string, read func() (variables, error)) (bool, error) {
	hasType := len(r.Events) == 0 || slices.ContainsFunc(r.Events, func(pattern string) bool { return matchesType(pattern, eventType) })
	if !hasType || r.When == "" {
		return hasType, nil
	}
	event, err := read()
	if err != nil && readsBody(r.When) {
		return false, err
	}
	return event.holds(r.When)
}

// matchesType reports whether pattern covers the whole type. In it, * stands for any text.
func matchesType(pattern, eventType string) bool {
	parts := strings.Split(pattern, "*")
	rest, found := strings.CutPrefix(eventType, parts[0])
	if len(parts) == 1 {
		return found && rest == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		if found {
			_, rest, found = strings.Cut(rest, part)
		}
	}
	return found && strings.HasSuffix(rest, parts[len(parts)-1])
}

// variablesOf has the first value of each of the query's parameters, and as text a body that is neither JSON nor a form.
func variablesOf(request *Request, event *providers.Result) (variables, error) {
	body, err := event.Body()
	if body == nil && err == nil {
		var content []byte
		content, err = event.Content()
		body = string(content)
	}
	v := variables{Body: withNumbers(body), Headers: map[string]any{}, Query: map[string]any{}}
	for name, values := range request.Header {
		v.Headers[strings.ToLower(name)] = message.Text(strings.Join(values, ", "))
	}
	query, _ := url.ParseQuery(request.Query) // which keeps the parameters that it can read
	for name := range query {
		v.Query[name] = query.Get(name)
	}
	return v, err
}

// withNumbers keeps whole numbers exact, since an id of 64 bits does not fit a float.
func withNumbers(value any) any {
	switch value := value.(type) {
	case json.Number:
		if whole, err := value.Int64(); err == nil {
			return whole
		}
		nearest, _ := value.Float64() // infinite if it is out of range
		return nearest
	case []any:
		for i, item := range value {
			value[i] = withNumbers(item)
		}
	case map[string]any:
		for name, field := range value {
			value[name] = withNumbers(field)
		}
	}
	return value
}
