package console

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
)

// phaseOption is a choice in the filter by state.
type phaseOption struct {
	Phase message.Phase
	Label string
}

var phaseOptions = []phaseOption{
	{message.Waiting, "Waiting"}, {message.InFlight, "In flight"}, {message.Delivered, "Delivered"},
	{message.Dead, "Failed"}, {message.Cancelled, "Cancelled"},
}

// linkedFilters have no field in the form: they come from links, and show as chips.
var linkedFilters = []string{"host", "path", "error", "queue", "flow", "group", "schedule", "pull"}

// query reads the page's filter and cursor.
func (p *page) query() (queue.Query, error) {
	one := func(name string) []string {
		if p.field(name) == "" {
			return nil
		}
		return []string{p.field(name)}
	}
	f := message.Filter{
		URLText: p.field("q"), BodyText: p.field("text"), Labels: one("label"), Hosts: one("host"), Paths: one("path"), Failures: one("error"),
		Queues: one("queue"), FlowKeys: one("flow"), Groups: one("group"), Schedules: one("schedule"), PullQueues: one("pull"),
	}

	var err error
	read := func(name string, parse func(text string) error) {
		if text := p.field(name); text != "" && err == nil {
			if cause := parse(text); cause != nil {
				err = route.Invalid("%s: %v", name, cause)
			}
		}
	}
	read("state", func(text string) (err error) { f.Phases, err = parsePhase(text); return err })
	read("status", func(text string) (err error) { f.Statuses, err = parseStatus(text); return err })
	read("from", func(text string) (err error) { f.From, err = parseTime(text); return err })
	read("to", func(text string) (err error) { f.To, err = parseTime(text); return err })
	return queue.Query{Filter: f, Cursor: p.field("cursor"), Count: rowsPerPage, Deadline: time.Now().Add(searchTime)}, err
}

func parsePhase(text string) ([]message.Phase, error) {
	i := slices.IndexFunc(phaseOptions, func(o phaseOption) bool {
		return strings.EqualFold(string(o.Phase), text) || strings.EqualFold(o.Label, text)
	})
	switch {
	case i < 0:
		return nil, fmt.Errorf("%.40q is not a state", text)
	case phaseOptions[i].Phase == message.Cancelled:
		return []message.Phase{message.Cancelled, message.Cancelling}, nil
	}
	return []message.Phase{phaseOptions[i].Phase}, nil
}

// parseStatus reads a status such as 503, or a class such as 5xx.
func parseStatus(text string) (statuses []int, err error) {
	digits, isClass := strings.CutSuffix(strings.ToLower(text), "xx")
	first, err := strconv.Atoi(digits)
	count := 1
	if isClass {
		first, count = first*100, 100
	}
	if err != nil || first < 100 || first > 999 {
		return nil, fmt.Errorf("%.40q is not a status such as 503 or 5xx", text)
	}
	for status := range count {
		statuses = append(statuses, first+status)
	}
	return statuses, nil
}

// parseTime reads a time in UTC, as a person or a date picker writes it.
func parseTime(text string) (time.Time, error) {
	plain := strings.Replace(strings.TrimSuffix(strings.ToUpper(text), " UTC"), " ", "T", 1)
	for _, layout := range []string{"2006-01-02T15:04", "2006-01-02T15:04:05", time.RFC3339, time.DateOnly} {
		if t, err := time.Parse(layout, plain); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%.40q is not a time such as 2030-01-31 09:00", text)
}

// Phases are the choices of the filter by state.
func (*page) Phases() []phaseOption { return phaseOptions }

// chip is a filter that a link has set.
type chip struct {
	Name, Value string
}

// Chips are the filters in force that have no field.
func (p *page) Chips() []chip { return p.chipsOf(linkedFilters) }

// Filters are all those in force.
func (p *page) Filters() []chip {
	return p.chipsOf(slices.Concat([]string{"q", "text", "label", "state", "status", "from", "to"}, linkedFilters))
}

func (p *page) chipsOf(names []string) (chips []chip) {
	for _, name := range names {
		if value := p.field(name); value != "" {
			chips = append(chips, chip{name, value})
		}
	}
	return chips
}

// IsFiltered reports whether the page lists less than everything.
func (p *page) IsFiltered() bool { return len(p.Filters()) > 0 }

// more is the way on from a page of a list.
type more struct {
	Link string
	// Unfinished means that the search ran out of time, not that the page is full.
	Unfinished bool
	Reached    time.Time
}

func (p *page) moreAfter(rows int, cursor string) *more {
	if cursor == "" {
		return nil
	}
	return &more{p.With("cursor", cursor), rows < rowsPerPage, queue.CursorTime(cursor)}
}
