package qstash

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/store"
)

const maxSelectedIDs = 10_000

// selection is what a list or bulk call applies to. It is read strictly, since a
// filter that went unnoticed would select everything.
type selection struct {
	// byID says that ids replace the filter. No ids then select nothing.
	byID   bool
	ids    []string
	filter message.Filter

	count  int
	cursor string
	order  store.Order
}

// selector describes the parameters that one route takes.
type selector struct {
	idsName  string
	extra    []string // beyond commonParameters
	maxCount int
	order    store.Order
}

var commonParameters = []string{
	"api", "callerIP", "callerIp", "count", "fromDate", "scheduleId", "toDate", "url", route.TokenParameter,
}

func (r selector) read(c *route.Call) (*selection, error) {
	parameters, err := readParameters(c)
	if err != nil {
		return nil, err
	}
	s := &selection{count: r.maxCount, order: r.order}
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		values := parameters[name]
		if name != "url" {
			values = splitLists(values)
		}

		switch {
		case name == r.idsName:
			s.byID, s.ids = true, values
		case !slices.Contains(commonParameters, name) && !slices.Contains(r.extra, name):
			return nil, route.Invalid("unknown parameter %.60q; this route takes %s", name, r.parameterNames())
		default:
			if err := s.set(name, values); err != nil {
				return nil, route.Invalid("%s: %v", name, err)
			}
		}
	}
	if len(s.ids) > maxSelectedIDs {
		return nil, route.Invalid("%s: at most %d in one request", r.idsName, maxSelectedIDs)
	}
	s.count = min(s.count, r.maxCount)
	return s, nil
}

func (r selector) parameterNames() string {
	return strings.Join(slices.Sorted(slices.Values(slices.Concat([]string{r.idsName}, commonParameters, r.extra))), ", ")
}

func (s *selection) set(name string, values []string) (err error) {
	if len(values) == 0 || values[0] == "" {
		if name == "cursor" {
			return nil
		}
		return fmt.Errorf("it has no value")
	}

	f, value := &s.filter, values[0]
	switch name {
	case "url":
		f.URLs = values
	case "scheduleId":
		f.Schedules = values
	case "callerIp", "callerIP":
		f.CallerIPs = append(f.CallerIPs, values...)
	case "messageId":
		f.MessageIDs = values
	case "responseStatus":
		f.Statuses, err = parseEach(values, integerIn(0, 999))
	case "fromDate":
		f.From, err = parseMilli(value)
	case "toDate":
		f.To, err = parseMilli(value)
	case "count":
		s.count, err = integerIn(1, math.MaxInt32)(value)
	case "cursor":
		s.cursor = value
	case "order":
		s.order, err = parseOrder(value)
	}
	return err
}

// readParameters merges the query with the JSON body, in which the Python and Go
// SDKs send their ids.
func readParameters(c *route.Call) (url.Values, error) {
	parameters, err := url.ParseQuery(c.Request.URL.RawQuery)
	if err != nil {
		return nil, route.Invalid("the query cannot be read: %v", err)
	}
	body, err := c.Body()
	if err != nil || len(bytes.TrimSpace(body)) == 0 {
		return parameters, err
	}

	var fields map[string]any
	if err := json.Unmarshal(body, &fields); err != nil || fields == nil {
		return nil, route.Invalid("the body must be empty or a JSON object")
	}
	for name, value := range fields {
		list, isList := value.([]any)
		if !isList && value != nil {
			list = []any{value}
		}
		values := parameters[name]
		for _, item := range list {
			if number, ok := item.(float64); ok {
				item = strconv.FormatFloat(number, 'f', -1, 64)
			}
			values = append(values, fmt.Sprint(item))
		}
		parameters[name] = values
	}
	return parameters, nil
}

// splitLists flattens comma lists, dropping spaces and empty items.
func splitLists(lists []string) []string {
	var items []string
	for _, list := range lists {
		for item := range strings.SplitSeq(list, ",") {
			if item = strings.TrimSpace(item); item != "" {
				items = append(items, item)
			}
		}
	}
	return items
}

func parseEach[T any](texts []string, parse func(string) (T, error)) ([]T, error) {
	values := make([]T, len(texts))
	for i, text := range texts {
		var err error
		if values[i], err = parse(text); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func parseMilli(text string) (time.Time, error) {
	milli, err := strconv.ParseUint(text, 10, 48)
	if err != nil {
		return time.Time{}, fmt.Errorf("%.40q is not a Unix time in milliseconds", text)
	}
	return time.UnixMilli(int64(milli)), nil
}

func parseOrder(text string) (store.Order, error) {
	switch strings.ToLower(text) {
	case "latestfirst":
		return store.NewestFirst, nil
	case "earliestfirst":
		return store.OldestFirst, nil
	}
	return store.NewestFirst, fmt.Errorf("%.40q is neither latestFirst nor earliestFirst", text)
}

func (s *selection) query() store.Query {
	return store.Query{Filter: s.filter, Order: s.order, Cursor: s.cursor, Count: s.count}
}
