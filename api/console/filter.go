package console

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/cron"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
)

// stateOption is a choice in the filter by state.
type stateOption struct {
	Name, Label string
	phases      []message.Phase
	due         *bool
}

var stateOptions = []stateOption{
	{"waiting", "Waiting", []message.Phase{message.Waiting}, nil},
	{"due", "Due", []message.Phase{message.Waiting}, new(true)},
	{"delayed", "Delayed", []message.Phase{message.Waiting}, new(false)},
	{"in-flight", "In flight", []message.Phase{message.InFlight}, nil},
	{"delivered", "Delivered", []message.Phase{message.Delivered}, nil},
	{"dead", "Failed", []message.Phase{message.Dead}, nil},
	{"cancelled", "Cancelled", []message.Phase{message.Cancelled, message.Cancelling}, nil},
}

// filterLabels are what the form calls its fields.
var filterLabels = map[string]string{
	"q": "Id or URL", "text": "Body text", "label": "Label", "source": "Source",
	"state": "State", "status": "Status", "from": "From", "to": "To",
}

// linkedFilters have no field in the form: they come from links, and show as chips.
var linkedFilters = []string{"host", "path", "error", "queue", "flow", "group", "schedule", "pull", "original"}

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
		Sources: one("source"), ReplayOf: one("original"),
	}
	if id, ok := p.soughtID(); ok {
		f.URLText, f.MessageIDs = "", []string{id}
	}

	var err error
	read := func(name string, parse func(text string) error) {
		if text := p.field(name); text != "" && err == nil {
			if cause := parse(text); cause != nil {
				err = route.Invalid("%s: %v", filterLabels[name], cause)
			}
		}
	}
	read("state", func(text string) (err error) { f.Phases, f.Due, err = parseState(text); return err })
	read("status", func(text string) (err error) { f.Statuses, err = parseStatus(text); return err })
	read("from", func(string) (err error) { f.From, err = p.bound("from"); return err })
	read("to", func(string) (err error) { f.To, err = p.bound("to"); return err })
	return queue.Query{Filter: f, Cursor: p.field("cursor"), Count: rowsPerPage, Deadline: time.Now().Add(searchTime)}, err
}

// soughtID returns the message id that was typed into the search field, if one was.
func (p *page) soughtID() (id string, ok bool) {
	id = strings.ToLower(p.field("q"))
	return id, strings.HasPrefix(id, "msg_")
}

func parseState(text string) (phases []message.Phase, due *bool, err error) {
	for _, o := range stateOptions {
		if strings.EqualFold(o.Name, text) || strings.EqualFold(o.Label, text) {
			return o.phases, o.due, nil
		}
	}
	return nil, nil, fmt.Errorf("%.40q is not a state", text)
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

// bound reads the filter's "from" or "to". It is in the zone that the URL names, or
// in UTC, and never in the reader's: a link must mean the same to everyone.
func (p *page) bound(name string) (time.Time, error) {
	zone, err := cron.LoadLocation(cmp.Or(p.field("zone"), "UTC"))
	if err != nil {
		return time.Time{}, err
	}
	first, last, err := parsePeriod(p.field(name), zone)
	if name == "to" {
		return last, err
	}
	return first, err
}

// Picked is the filter's "from" or "to" as a date picker holds it, in the page's zone.
func (p *page) Picked(name string) string {
	t, err := p.bound(name)
	if err != nil {
		return ""
	}
	t = t.In(p.Zone())
	minute := t.Format(pickerLayout)
	if first, last, _ := parsePeriod(minute, p.Zone()); name == "from" && t.Equal(first) || name == "to" && t.Equal(last) {
		return minute
	}
	return t.Format(pickerLayout + ":05")
}

// States are the choices of the filter by state.
func (*page) States() []stateOption { return stateOptions }

// chip is a filter that a link has set.
type chip struct {
	Name, Label, Value string
}

// Chips are the filters in force that have no field.
func (p *page) Chips() []chip { return p.chipsOf(linkedFilters) }

// Filters are all those in force.
func (p *page) Filters() []chip {
	return p.chipsOf(slices.Concat([]string{"q", "text", "label", "source", "state", "status", "from", "to"}, linkedFilters))
}

func (p *page) chipsOf(names []string) (chips []chip) {
	for _, name := range names {
		value := p.field(name)
		if name == "from" || name == "to" {
			if t, err := p.bound(name); err == nil {
				value = p.exact(t)
			}
		}
		if value != "" {
			chips = append(chips, chip{name, cmp.Or(filterLabels[name], name), value})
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
