package qstash

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
)

const (
	maxSelectedIDs = 10_000
	maxBodyText    = 4096
)

// selection is what a list or bulk call applies to. It is read strictly, since a
// filter that went unnoticed would select everything.
type selection struct {
	// byID says that ids replace the filter. No ids then select nothing.
	byID   bool
	ids    []string
	filter message.Filter
	byAPI  bool

	count  int
	cursor string
	order  queue.Order
}

// selector describes the parameters that one route takes.
type selector struct {
	idsName  string
	extra    []string // beyond commonParameters
	maxCount int
	order    queue.Order
}

var commonParameters = []string{
	"api", "callerIP", "callerIp", "count", "flowControlKey", "fromDate", "label", "pullQueue", "queueName", "scheduleId", "sourceName",
	"toDate", "topicName", "url", route.TokenParameter,
}

func (r selector) read(c *route.Call) (s *selection, err error) {
	s = &selection{count: r.maxCount, order: r.order}
	if s.ids, s.byID, err = ReadFilters(c, r.idsName, slices.Concat(commonParameters, r.extra), s.set); err != nil {
		return nil, err
	}
	// QStash's filter for its api/ destinations narrows nothing here.
	if s.byAPI && c.Request.Method != http.MethodGet && !s.byID && reflect.ValueOf(s.filter).IsZero() {
		return nil, route.Invalid("api: duepost has no api/ destinations, and this filter alone would select everything")
	}
	s.count = min(s.count, r.maxCount)
	return s, nil
}

// mayHoldCommas are the parameters whose values are not split into lists.
var mayHoldCommas = []string{"url", "workflowUrl", "path", "flowControlKey", "bodyText"}

// ReadFilters returns the ids that a call names, and gives its other parameters to
// set. It refuses one that is not known, or that has no value.
func ReadFilters(c *route.Call, idsName string, known []string, set func(name string, values []string) error) (ids []string, byID bool, err error) {
	parameters, err := readParameters(c)
	if err != nil {
		return nil, false, err
	}
	known = slices.Sorted(slices.Values(slices.Concat(known, []string{idsName})))
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		values := parameters[name]
		if !slices.Contains(mayHoldCommas, name) {
			values = SplitLists(values)
		}
		if name == "url" || name == "workflowUrl" {
			values = c.SoughtURLs(values)
		}

		switch {
		case !slices.Contains(known, name):
			return nil, false, route.Invalid("unknown parameter %.60q; this route takes %s", name, strings.Join(known, ", "))
		case len(values) > maxSelectedIDs:
			err = fmt.Errorf("at most %d in one request", maxSelectedIDs)
		case name == idsName:
			ids, byID = values, true
		case len(values) > 0 && !slices.Contains(values, ""):
			err = set(name, values)
		case name != "cursor":
			err = errors.New("it has no value")
		}
		if err != nil {
			return nil, false, route.Invalid("%s: %v", name, err)
		}
	}
	return ids, byID, nil
}

func (s *selection) set(name string, values []string) (err error) {
	switch value := values[0]; name {
	case "api":
		s.byAPI = true
	case "async":
		err = refuseAsync(value)
	case "count":
		s.count, err = ParseCount(value)
	case "cursor":
		s.cursor = value
	case "order":
		s.order, err = parseOrder(value)
	default:
		err = SetFilter(&s.filter, name, values)
	}
	return err
}

func parseBodyText(values []string) (string, error) {
	switch text := strings.TrimSpace(values[0]); {
	case len(values) > 1:
		return "", errors.New("give one text to look for")
	case text == "":
		return "", errors.New("it has no value")
	case len(text) > maxBodyText:
		return "", fmt.Errorf("at most %d bytes", maxBodyText)
	default:
		return text, nil
	}
}

// ParseCount reads the size of a page.
func ParseCount(text string) (int, error) {
	return integerIn(1, math.MaxInt32)(text)
}

// SetFilter reads a parameter into f, if it is one that describes messages.
func SetFilter(f *message.Filter, name string, values []string) (err error) {
	switch value := values[0]; name {
	case "url":
		f.URLs = values
	case "scheduleId":
		f.Schedules = values
	case "sourceName":
		f.Sources = values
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
	case "bodyText":
		f.BodyText, err = parseBodyText(values)
	case "state":
		f.States, err = parseStates(values)
	case "source":
		f.Runs, err = parseSource(value)
	case "messageId":
		f.MessageIDs = values
	case "responseStatus":
		f.Statuses, err = parseEach(values, integerIn(0, 999))
	case "fromDate":
		f.From, err = parseMilli(value)
	case "toDate":
		f.To, err = parseMilli(value)
	}
	return err
}

// described is the selection as the audit log has it.
func (s *selection) described() message.Selection {
	if s.byID {
		return message.SelectionOf(s.ids)
	}
	return s.filter.Selection()
}

func (s *selection) query() queue.Query {
	return queue.Query{Filter: s.filter, Order: s.order, Cursor: s.cursor, Count: s.count}
}
