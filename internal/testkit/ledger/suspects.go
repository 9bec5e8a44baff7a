package ledger

import (
	"fmt"
	"net/url"
	"strings"
	"time"
)

const (
	suspectsPerCheck = 5
	// ClockFormat shows a time so that it can be found in a node's log.
	ClockFormat = "15:04:05.000"
)

// Suspect is a message that failed a check.
type Suspect struct {
	Number int
	ID     string
	// Story is all that is known of it, since a long run cannot be had again.
	Story string
}

func (b *Book) clock(offset time.Duration) string { return b.epoch.Add(offset).Format(ClockFormat) }

func (b *Book) suspects(v Violations) (suspects []Suspect) {
	for _, check := range checks {
		for _, number := range v[check].Messages {
			suspects = append(suspects, Suspect{number, b.entries[number].id, fmt.Sprintf("%s: %s", check, b.story(number))})
		}
	}
	return suspects
}

func (b *Book) story(number int) string {
	e := b.entries[number]
	var story strings.Builder
	fmt.Fprintf(&story, "message %d, id %q, %+v\n  %s sent", number, e.id, e.Plan, b.clock(e.sent))
	if e.acknowledged {
		fmt.Fprintf(&story, "\n  %s acknowledged (sent more than once: %t)", b.clock(e.answered), e.republished)
	}
	for retried, open := range e.attempts {
		if open.happened() {
			fmt.Fprintf(&story, "\n  %s attempt %d came, and was open for %s", b.clock(open.start), retried, open.end-open.start)
		}
	}
	for _, d := range b.duplicates {
		if d.number == number {
			fmt.Fprintf(&story, "\n  %s attempt %d came again, and was open for %s", b.clock(d.start), d.retried, d.end-d.start)
		}
	}
	return story.String()
}

// reportWithLogs adds to each suspect's story what the nodes say of it.
func (l *Ledger) reportWithLogs() Report {
	report := l.Report()
	for i, suspect := range report.Suspects {
		if suspect.ID == "" {
			continue
		}
		events, err := l.eventsOf(suspect)
		for _, event := range events {
			suspect.Story += fmt.Sprintf("\n  %s logged %s %d %s", time.UnixMilli(event.Time).Format(ClockFormat), event.State, event.ResponseStatus, event.Error)
		}
		if err != nil {
			suspect.Story += fmt.Sprintf("\n  its log cannot be read: %v", err)
		}
		report.Suspects[i] = suspect
	}
	return report
}

type explainedEvent struct {
	Event
	Error string
}

func (l *Ledger) eventsOf(suspect Suspect) (events []explainedEvent, err error) {
	if l.Plan(suspect.Number).Kind != Webhook {
		var page struct{ Logs []explainedEvent }
		err = l.get("/v2/logs?order=earliestFirst&messageId="+url.QueryEscape(suspect.ID), &page)
		return page.Logs, err
	}
	var page struct{ Data []WebhookAttempt }
	webhook, endpoint, _ := strings.Cut(suspect.ID, "/")
	err = l.get(customerPath+"/attempt/msg/"+webhook+"?endpoint_id="+endpoint, &page)
	for _, a := range page.Data {
		events = append(events, explainedEvent{Event{State: "an attempt", Time: a.Timestamp.UnixMilli(), ResponseStatus: a.ResponseStatusCode}, a.Response})
	}
	return events, err
}
