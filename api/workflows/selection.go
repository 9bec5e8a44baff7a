package workflows

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/duepost/duepost/api/qstash"
	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/workflow"
)

const (
	maxCount     = 1000
	defaultCount = 100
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
	trimBody bodyLimit
}

func (r selector) read(c *route.Call) (s *selection, err error) {
	s = &selection{count: defaultCount, urlIsPrefix: r.urlIsPrefix}
	s.ids, s.byID, err = qstash.ReadFilters(c, r.idsName, slices.Concat(commonParameters, r.extra), s.set)
	s.count = min(s.count, maxCount)
	return s, err
}

func (s *selection) set(name string, values []string) (err error) {
	switch value := values[0]; name {
	case "workflowUrl", "url":
		s.urls = append(s.urls, values...)
	case "workflowUrlExactMatch":
		var exact bool
		exact, err = qstash.ParseBool(value)
		s.urlIsPrefix = !exact
	case "workflowRunId":
		s.runIDs = values
	case "workflowCreatedAt":
		s.created, err = values, checkEach(values, isMilli, "a time in Unix milliseconds")
	case "workflowRuns":
		s.runs, err = values, checkEach(values, isRunName, "a run's id and creation time, as id@ms")
	case "state":
		s.states, err = oneOf(values, runStates)
	case "failureFunctionState":
		s.callbacks, err = oneOf(values, callbackStates)
	case "source":
		if !strings.EqualFold(value, "workflow") {
			err = errors.New("this route has only those of workflow")
		}
	case "cursor":
		s.cursor = value
	case "trimBody":
		s.trimBody, err = parseBodyLimit(value)
	case "count":
		s.count, err = qstash.ParseCount(value)
	default:
		err = qstash.SetFilter(&s.delivery, name, values)
	}
	return err
}

var (
	isMilli   = regexp.MustCompile(`^\d+$`).MatchString
	isRunName = regexp.MustCompile(`.@\d+$`).MatchString
)

func checkEach(texts []string, isValid func(string) bool, what string) error {
	for _, text := range texts {
		if !isValid(text) {
			return fmt.Errorf("%.40q is not %s", text, what)
		}
	}
	return nil
}

func oneOf(texts []string, names map[workflow.RunPhase]string) (chosen []string, err error) {
	valid := slices.Sorted(maps.Values(names))
	for _, text := range texts {
		if chosen = append(chosen, strings.ToUpper(text)); !slices.Contains(valid, strings.ToUpper(text)) {
			return nil, fmt.Errorf("%.40q is not one of %s", text, strings.Join(valid, ", "))
		}
	}
	return chosen, nil
}

// described is the selection as the audit log has it.
func (s *selection) described() message.Selection {
	described := s.delivery.Selection().WithURLs("workflowUrl", s.urls...).With("run", slices.Concat(s.runIDs, s.runs)...).
		With("createdAt", s.created...).With("state", s.states...).With("failureFunctionState", s.callbacks...)
	if s.byID {
		return append(message.SelectionOf(s.ids), described...)
	}
	return described
}

func (s *selection) selectsNothing() bool {
	return s.byID && len(s.ids) == 0
}

// matches takes the dates to be about when a run began.
func (s *selection) matches(run *workflow.Run) bool {
	return s.delivery.Covers(time.UnixMilli(run.Created)) && s.describes(run)
}

// describes judges all but the dates, and what is about one of the run's messages.
func (s *selection) describes(run *workflow.Run) bool {
	allows := func(wanted []string, value string) bool { return len(wanted) == 0 || slices.Contains(wanted, value) }
	hasURL := func(url string) bool {
		matches := func(own string) bool { return own == url || (s.urlIsPrefix && strings.HasPrefix(own, url)) }
		// Only a whole password is compared, or prefixes could spell it out.
		return matches(run.Delivery.RedactedURL()) || (message.RedactURL(url) != url && matches(run.Delivery.URL))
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
