package workflows

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/duepost/duepost/api/qstash"
	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/message"
)

const (
	maxCount       = 1000
	defaultCount   = 100
	maxSelectedIDs = 10_000
)

// selector describes the parameters that one route takes.
type selector struct {
	idsName     string
	extra       []string // beyond commonParameters
	urlIsPrefix bool
}

var commonParameters = []string{"callerIp", "count", "cursor", "flowControlKey", "fromDate", "label", "toDate", "workflowUrl", route.TokenParameter}

// selection is what a list or bulk call applies to. It is read strictly, since a
// filter that went unnoticed would select everything.
type selection struct {
	byID bool // so that no ids select nothing
	ids  []string

	// delivery judges what a run's messages have in common.
	delivery    message.Filter
	urls        []string
	urlIsPrefix bool
	runIDs      []string
	created     []string
	runs        []string // as id@created
	states      []string
	callbacks   []string

	count    int
	cursor   string
	trimBody bool
}

func (r selector) read(c *route.Call) (*selection, error) {
	parameters, err := qstash.ReadParameters(c)
	if err != nil {
		return nil, err
	}
	s, known := &selection{count: defaultCount, urlIsPrefix: r.urlIsPrefix}, slices.Concat(commonParameters, r.extra)
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		values := parameters[name]
		if !slices.Contains([]string{"workflowUrl", "url", "path", "flowControlKey"}, name) { // which may hold commas
			values = qstash.SplitLists(values)
		}
		switch {
		case name == r.idsName:
			s.byID, s.ids = true, values
		case !slices.Contains(known, name):
			return nil, route.Invalid("unknown parameter %.60q; this route takes %s", name, strings.Join(slices.Sorted(slices.Values(append(known, r.idsName))), ", "))
		default:
			if err := s.set(name, values); err != nil {
				return nil, route.Invalid("%s: %v", name, err)
			}
		}
		if len(values) > maxSelectedIDs {
			return nil, route.Invalid("%s: at most %d in one request", name, maxSelectedIDs)
		}
	}
	return s, nil
}

func (s *selection) set(name string, values []string) (err error) {
	if len(values) == 0 || slices.Contains(values, "") {
		if name == "cursor" {
			return nil
		}
		return errors.New("it has no value")
	}

	f, value := &s.delivery, values[0]
	switch name {
	case "workflowUrl", "url":
		s.urls = append(s.urls, values...)
	case "workflowUrlExactMatch":
		var exact bool
		exact, err = strconv.ParseBool(strings.ToLower(value))
		s.urlIsPrefix = !exact
	case "label":
		f.Labels = values
	case "callerIp":
		f.CallerIPs = values
	case "flowControlKey":
		f.FlowKeys = values
	case "host":
		f.Hosts = qstash.SplitLists([]string{strings.ToLower(strings.Join(values, ","))})
	case "path":
		f.Paths = values
	case "messageId":
		f.MessageIDs = values
	case "responseStatus":
		f.Statuses, err = parseNumbers(values)
	case "fromDate":
		f.From, err = qstash.ParseMilli(value)
	case "toDate":
		f.To, err = qstash.ParseMilli(value)
	case "workflowRunId":
		s.runIDs = values
	case "workflowCreatedAt":
		s.created = values
		_, err = parseNumbers(values)
	case "workflowRuns":
		s.runs = values
	case "state":
		s.states, err = oneOf(values, runStates)
	case "failureFunctionState":
		s.callbacks, err = oneOf(values, callbackStates)
	case "cursor":
		s.cursor = value
	case "trimBody":
		s.trimBody = !strings.EqualFold(value, "false")
	case "count":
		if s.count, err = strconv.Atoi(value); err != nil || s.count < 1 {
			return fmt.Errorf("%.40q is not a whole number above zero", value)
		}
		s.count = min(s.count, maxCount)
	}
	return err
}

func parseNumbers(texts []string) (numbers []int, err error) {
	for _, text := range texts {
		number, err := strconv.Atoi(text)
		if err != nil {
			return nil, fmt.Errorf("%.40q is not a whole number", text)
		}
		numbers = append(numbers, number)
	}
	return numbers, nil
}

func oneOf(texts []string, names map[message.RunPhase]string) (chosen []string, err error) {
	valid := slices.Sorted(maps.Values(names))
	for _, text := range texts {
		if chosen = append(chosen, strings.ToUpper(text)); !slices.Contains(valid, strings.ToUpper(text)) {
			return nil, fmt.Errorf("%.40q is not one of %s", text, strings.Join(valid, ", "))
		}
	}
	return chosen, nil
}

func (s *selection) selectsNothing() bool {
	return s.byID && len(s.ids) == 0
}

// matches takes the dates to be about when a run began.
func (s *selection) matches(run *message.Run) bool {
	return s.delivery.Covers(time.UnixMilli(run.Created)) && s.describes(run)
}

// describes judges all but the dates, and what is about one of the run's messages.
func (s *selection) describes(run *message.Run) bool {
	allows := func(wanted []string, value string) bool { return len(wanted) == 0 || slices.Contains(wanted, value) }
	hasURL := func(url string) bool {
		return run.Delivery.URL == url || (s.urlIsPrefix && strings.HasPrefix(run.Delivery.URL, url))
	}
	created, callback, common := strconv.FormatInt(run.Created, 10), "", s.delivery
	if common.MessageIDs = nil; run.Callback != nil {
		callback = callbackStates[run.Callback.Phase]
	}
	return common.Matches(&message.Message{Content: run.Delivery}) &&
		(len(s.urls) == 0 || slices.ContainsFunc(s.urls, hasURL)) &&
		allows(s.runIDs, run.ID) && allows(s.created, created) && allows(s.runs, run.ID+"@"+created) &&
		allows(s.states, runStates[run.Phase]) && allows(s.callbacks, callback)
}
