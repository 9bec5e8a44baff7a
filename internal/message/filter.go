package message

import (
	"slices"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/destination"
)

// Filter selects messages. Its fields combine with AND and each field's values
// with OR, so the zero Filter selects everything but the messages of webhooks.
type Filter struct {
	MessageIDs []string
	ReplayOf   []string
	URLs       []string
	Schedules  []string
	Sources    []string
	CallerIPs  []string
	Groups     []string
	Queues     []string
	PullQueues []string
	FlowKeys   []string
	Labels     []string
	Hosts      []string // in lower case, with or without a port
	Paths      []string
	// Runs, if set, picks either the messages of workflow runs or all others.
	Runs *bool
	// Due, if set, picks either the messages whose time has come or those that wait for it.
	Due     *bool
	URLText string // part of the URL as it is shown, in any case

	// Webhooks, if set, picks among the messages of webhooks, and leaves out all others.
	Webhooks *WebhookFilter
	// WithWebhooks judges the messages of webhooks like any others, as exporting and erasing must.
	WithWebhooks bool

	// Of a dead letter's last response, or a found message's.
	Statuses []int
	Failures []string

	States []State // of an event

	// Only a search judges these.
	Phases   []Phase
	BodyText string // as TextMatcher finds it

	// From and To are inclusive. What they apply to depends on what is listed.
	From, To time.Time
}

// Matches judges the fields that describe the message itself.
func (f *Filter) Matches(m *Message) bool {
	return f.matchesWebhook(m.Webhook) && allows(f.MessageIDs, m.ID) &&
		(len(f.URLs) == 0 || allows(f.URLs, m.URL, m.RedactedURL())) &&
		allows(f.ReplayOf, m.ReplayOf) &&
		allows(f.Schedules, m.ScheduleID) &&
		allows(f.Sources, m.SourceName()) &&
		allows(f.CallerIPs, m.CallerIP) &&
		allows(f.Groups, m.Group) &&
		allows(f.Queues, m.Queue) &&
		allows(f.PullQueues, m.PullQueue) &&
		allows(Texts(f.FlowKeys), Text(m.FlowKey())) &&
		allows(Texts(f.Labels), Texts(m.Labels)...) && // stored ones may be Latin-1
		(f.URLText == "" || strings.Contains(strings.ToLower(m.RedactedURL()), strings.ToLower(f.URLText))) &&
		(f.Due == nil || *f.Due != m.NotBefore.After(time.Now())) &&
		(f.Runs == nil || *f.Runs == (m.Run != nil)) &&
		(f.matchesHostAndPath(m.URL) || f.matchesHostAndPath(m.RedactedURL()))
}

func (f *Filter) matchesWebhook(link *WebhookLink) bool {
	if f.Webhooks != nil {
		return f.Webhooks.Matches(link)
	}
	return link == nil || f.WithWebhooks
}

// Texts returns lists of texts. The stored content of whatever the filter matches has
// one from each list, so most other content can be passed over without decoding it.
func (f *Filter) Texts() (lists [][]string) {
	all := [][]string{f.ReplayOf, f.Schedules, f.Sources, f.Groups, f.Queues, f.PullQueues}
	if w := f.Webhooks; w != nil {
		all = append(all, []string{w.Endpoint}, []string{w.Customer}, w.IDs, []string{w.EventID}, w.EventTypes, []string{w.Channel}, []string{w.Tag})
	}
	for _, texts := range all {
		if len(texts) > 0 && !slices.Contains(texts, "") {
			lists = append(lists, texts)
		}
	}
	// A label that is not ASCII may be stored in Latin-1.
	if len(f.Labels) > 0 && !slices.ContainsFunc(f.Labels, func(label string) bool { return strings.ContainsFunc(label, isUnprintable) }) {
		lists = append(lists, f.Labels)
	}
	return lists
}

func (f *Filter) matchesHostAndPath(text string) bool {
	if len(f.Hosts)+len(f.Paths) == 0 {
		return true
	}
	url, err := destination.Parse(text)
	_, hostAndPort, _ := strings.Cut(url.Origin, "://")
	return err == nil && allows(f.Hosts, url.Host, hostAndPort) && allows(f.Paths, url.Path)
}

// Covers reports whether t is within the filter's dates.
func (f *Filter) Covers(t time.Time) bool {
	return !t.Before(f.From) && (f.To.IsZero() || !t.After(f.To))
}

// MatchesEvent judges what is known of an event before its message is read.
func (f *Filter) MatchesEvent(messageID string, state State) bool {
	return allows(f.MessageIDs, messageID) && allows(f.States, state) && (f.Webhooks == nil || f.Webhooks.mayMatchID(messageID))
}

// MatchesDeadLetter judges a dead letter's message and last response.
func (f *Filter) MatchesDeadLetter(letter *DeadLetter) bool {
	return f.Matches(letter.Message) && f.MatchesStep(Dead, &letter.Response)
}

// MatchesStep judges where a message stands, and the response that led there.
func (f *Filter) MatchesStep(phase Phase, response *Response) bool {
	return allows(f.Phases, phase) && allows(f.Statuses, response.Status) && allows(f.Failures, response.Failure)
}

func allows[T comparable](wanted []T, values ...T) bool {
	return len(wanted) == 0 || slices.ContainsFunc(values, func(value T) bool { return slices.Contains(wanted, value) })
}
