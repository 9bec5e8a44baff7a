package svix

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/webhooks"
)

const timeFormat = "a time in RFC 3339, such as 2030-01-31T09:00:00Z"

// parameters are names that a query may have.
type parameters []string

var (
	paged   = parameters{"limit", "iterator"}
	ordered = parameters{"limit", "iterator", "order"}
	content = parameters{"with_content"}
	window  = parameters{"since", "until"}
)

// query reads parameters, and keeps the first mistake in err. An empty value is an absent one.
type query struct {
	values url.Values
	err    error
}

func readQuery(raw string, known parameters) (*query, error) {
	values, err := url.ParseQuery(raw)
	if err != nil {
		return nil, newMistake(err.Error(), "query")
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if name != route.TokenParameter && !slices.Contains(known, name) {
			return nil, newMistake(fmt.Sprintf("unknown parameter %.60q", name), "query", fmt.Sprintf("%.60s", name))
		}
	}
	return &query{values: values}, nil
}

func (q *query) refuse(name, problem string) {
	if q.err == nil {
		q.err = newMistake(problem, "query", name)
	}
}

func (q *query) text(name string) string {
	if len(q.values[name]) > 1 {
		q.refuse(name, "may be given only once")
	}
	return q.values.Get(name)
}

// list takes values that are repeated, or joined by commas.
func (q *query) list(name string) []string {
	return strings.FieldsFunc(strings.Join(q.values[name], ","), func(r rune) bool { return r == ',' || r == ' ' })
}

// parsed returns nil for a parameter that is absent, or is not what was expected.
func parsed[T any](q *query, name, expected string, parse func(string) (T, error)) *T {
	text := q.text(name)
	if text == "" {
		return nil
	}
	value, err := parse(text)
	if err != nil {
		q.refuse(name, "must be "+expected)
		return nil
	}
	return &value
}

func (q *query) flag(name string, usual bool) bool {
	if value := parsed(q, name, "true or false", strconv.ParseBool); value != nil {
		return *value
	}
	return usual
}

func (q *query) number(name string) *int {
	return parsed(q, name, "a whole number", strconv.Atoi)
}

func (q *query) time(name string) time.Time {
	value := parsed(q, name, timeFormat, func(text string) (time.Time, error) {
		return time.Parse(time.RFC3339, strings.ReplaceAll(text, " ", "+")) // an offset that was not escaped
	})
	if value == nil {
		return time.Time{}
	}
	return *value
}

func (q *query) withContent() bool { return q.flag("with_content", true) }

func (q *query) paging() webhooks.Paging {
	paging := webhooks.Paging{Iterator: q.text("iterator"), Order: webhooks.Order(q.text("order"))}
	if limit := q.number("limit"); limit != nil {
		if paging.Limit = *limit; *limit < 1 || *limit > webhooks.MaxPageSize {
			q.refuse("limit", fmt.Sprintf("must be from 1 to %d", webhooks.MaxPageSize))
		}
	}
	return paging
}
