package console

import (
	"strings"
	"time"

	"github.com/duepost/duepost/internal/cron"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/schedules"
)

const (
	runsPreviewed = 5
	resultRows    = 10
)

// timetable is a cron expression in words, and its next runs in its own zone.
type timetable struct {
	Words, Zone string
	Runs        []time.Time
	Problem     string
	Warning     string
}

func timetableOf(expression string, runs int) timetable {
	parsed, err := cron.Parse(expression)
	if err != nil {
		return timetable{Problem: err.Error()}
	}
	t := timetable{Words: parsed.Describe(), Zone: parsed.Location().String(), Warning: cron.Warning(expression)}
	for after := time.Now(); len(t.Runs) < runs; {
		after = parsed.Next(after)
		t.Runs = append(t.Runs, after.In(parsed.Location()))
	}
	return t
}

// previewOf is the timetable of an expression that is being typed.
func previewOf(expression string) timetable {
	if _, err := cron.ParseNew(expression); err != nil {
		return timetable{Problem: err.Error()}
	}
	return timetableOf(expression, runsPreviewed)
}

func previewCron(p *page) error {
	return p.show("cron", "Cron expression", previewOf(p.field("cron")))
}

type scheduleRow struct {
	*schedules.Schedule
	Timetable timetable
	// Latest is a message of the last run: one that went wrong, if any did.
	Latest *message.Message
}

// Skipped reports whether the last tick published nothing, and Run now has not been used since.
func (r scheduleRow) Skipped() bool {
	return r.LastError != "" && (r.Latest == nil || r.Content.Damage != "" || !r.Latest.CreatedAt.After(r.LastTick))
}

// RanAt is the time of the run, or the skipped tick, that the row's badge describes.
func (r scheduleRow) RanAt() time.Time {
	if r.Latest == nil || r.Skipped() {
		return r.LastTick
	}
	return r.Latest.CreatedAt
}

func listSchedules(p *page) error {
	var list nameList[scheduleRow]
	for s, err := range schedules.ListAfter(p.Ctx(), p.App, p.field("cursor")) {
		if err != nil {
			return err
		}
		if !p.isSought(s.ID + " " + target(s.Content) + " " + strings.Join(s.Content.Labels, " ")) {
			continue
		}
		if len(list.Rows) == rowsPerPage {
			list.More = &more{Link: p.With("cursor", list.Rows[rowsPerPage-1].ID)}
			break
		}
		row := scheduleRow{Schedule: s, Timetable: timetableOf(s.Cron, 0)}
		run, err := schedules.LastRun(p.Ctx(), p.App, s)
		if err != nil {
			return err
		}
		for _, m := range run {
			if row.Latest == nil || row.Latest.Phase == message.Delivered {
				row.Latest = m
			}
		}
		list.Rows = append(list.Rows, row)
	}
	return p.show("schedules", "Schedules", list)
}

func showSchedule(p *page) error {
	s, err := schedules.Get(p.Ctx(), p.App, p.Param("id"))
	if err != nil {
		return err
	}
	if s.Content, err = queue.Redacted(p.Ctx(), p.Caller, &s.Content); err != nil {
		return err
	}
	results, err := p.recentResults(s)
	if err != nil {
		return err
	}
	return p.show("schedule", s.ID, struct {
		scheduleRow
		Results messageList
	}{scheduleRow{Schedule: s, Timetable: timetableOf(s.Cron, runsPreviewed)}, results})
}

// recentResults always has the last tick's messages, and as many earlier ones as a short search finds.
func (p *page) recentResults(s *schedules.Schedule) (results messageList, err error) {
	if s.LastTick.IsZero() && len(s.LastRun) == 0 {
		return results, nil
	}
	run, err := schedules.LastRun(p.Ctx(), p.App, s)
	if err != nil {
		return results, err
	}
	query := queue.Query{Filter: message.Filter{Schedules: []string{s.ID}}, Count: resultRows, Deadline: time.Now().Add(searchTime)}
	for _, m := range run {
		if m.UpdatedAt.After(query.Filter.To) {
			query.Filter.To = m.UpdatedAt
		}
	}
	results, err = p.findMessages(query)
	results.More = nil
	return results, err
}
