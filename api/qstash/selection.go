package qstash

import (
	"errors"
	"maps"
	"math"
	"net/http"
	"reflect"
	"slices"
	"strings"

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
	"api", "callerIP", "callerIp", "count", "flowControlKey", "fromDate", "label", "pullQueue", "queueName", "scheduleId", "toDate",
	"topicName", "url", route.TokenParameter,
}

func (r selector) read(c *route.Call) (*selection, error) {
	parameters, err := ReadParameters(c)
	if err != nil {
		return nil, err
	}
	s := &selection{count: r.maxCount, order: r.order}
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		values := parameters[name]
		if name != "url" && name != "path" && name != "flowControlKey" { // which may hold commas
			values = SplitLists(values)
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
	// QStash's filter for its api/ destinations narrows nothing here.
	if parameters.Has("api") && c.Request.Method != http.MethodGet && !s.byID && reflect.ValueOf(s.filter).IsZero() {
		return nil, route.Invalid("api: duepost has no api/ destinations, and this filter alone would select everything")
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
	if len(values) == 0 || slices.Contains(values, "") {
		if name == "cursor" {
			return nil
		}
		return errors.New("it has no value")
	}

	f, value := &s.filter, values[0]
	switch name {
	case "url":
		f.URLs = values
	case "scheduleId":
		f.Schedules = values
	case "callerIp", "callerIP":
		f.CallerIPs = append(f.CallerIPs, values...)
	case "topicName":
		f.Groups = values
	case "queueName":
		f.Queues = values
	case "pullQueue":
		f.PullQueues = values
	case "flowControlKey":
		f.FlowKeys = values
	case "label":
		f.Labels = values
	case "host":
		f.Hosts = strings.Split(strings.ToLower(strings.Join(values, ",")), ",")
	case "path":
		f.Paths = values
	case "state":
		f.States, err = parseStates(values)
	case "source":
		f.Runs, err = parseSource(value)
	case "async":
		err = refuseAsync(value)
	case "messageId":
		f.MessageIDs = values
	case "responseStatus":
		f.Statuses, err = parseEach(values, integerIn(0, 999))
	case "fromDate":
		f.From, err = ParseMilli(value)
	case "toDate":
		f.To, err = ParseMilli(value)
	case "count":
		s.count, err = integerIn(1, math.MaxInt32)(value)
	case "cursor":
		s.cursor = value
	case "order":
		s.order, err = parseOrder(value)
	}
	return err
}

func (s *selection) query() store.Query {
	return store.Query{Filter: s.filter, Order: s.order, Cursor: s.cursor, Count: s.count}
}
