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

// match is a route that gets a message for an event.
type match struct {
	*Route
	// failure is why its condition has no answer. The message is then a dead letter, as
	// sending it could be wrong, and dropping it could lose an event that was acknowledged.
	failure string
}

// match returns the routes that take an event or fail on it, and a problem for each that fails.
// An event is refused if a condition needs its body and that cannot be read.
func (s *Source) match(request *Request, event *providers.Result) (matches []match, problems []Problem, refusal error) {
	read := sync.OnceValues(func() (variables, error) { return variablesOf(request, event) })
	for i := range s.Routes {
		route := &s.Routes[i]
		takes, err := route.takes(event.Type, read)
		switch {
		case errors.As(err, new(*providers.Refusal)):
			return nil, nil, err
		case err != nil:
			cause := message.Summary(fmt.Sprint("when: ", err))
			problems = append(problems, Problem{Route: i + 1, Cause: cause, Count: 1})
			matches = append(matches, match{route, fmt.Sprintf("not sent, as route %d of the source %s has an error in its %s", i+1, s.Name, cause)})
		case takes:
			matches = append(matches, match{Route: route})
		}
	}
	return matches, problems, nil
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
