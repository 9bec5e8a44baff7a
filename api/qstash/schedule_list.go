package qstash

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/schedules"
)

const (
	defaultSchedulesPerPage = 100
	maxSchedulesPerPage     = 1000
)

var scheduleParameters = []string{
	"callerIP", "callerIp", "count", "cursor", "flowControlKey", "fromDate", "host", "label", "path", "queueName", "state", "toDate",
	"topicName", "url", route.TokenParameter,
}

// scheduleSelection is what a list of schedules is narrowed to.
type scheduleSelection struct {
	selection
	states []bool // whether paused
}

// listSchedules answers with the bare array that SDKs expect, unless a page is asked for.
func listSchedules(c *route.Call) (err error) {
	var s scheduleSelection
	if s.ids, s.byID, err = ReadFilters(c, "scheduleId", scheduleParameters, s.set); err != nil {
		return err
	}
	if _, hasCursor := c.GetQuery("cursor"); !hasCursor && s.cursor == "" && s.count == 0 {
		return route.StreamList(c, s.schedules(c), renderSchedule)
	}

	count := min(cmp.Or(s.count, defaultSchedulesPerPage), maxSchedulesPerPage)
	var page queue.Page[*schedules.Schedule]
	for schedule, err := range s.schedules(c) {
		if err != nil {
			return err
		}
		if len(page.Items) == count {
			page.Cursor = page.Items[count-1].ID
			break
		}
		page.Items = append(page.Items, schedule)
	}
	return route.StreamPage(c, "schedules", page, renderSchedule)
}

func (s *scheduleSelection) set(name string, values []string) (err error) {
	if name != "state" {
		return s.selection.set(name, values)
	}
	s.states, err = parseEach(values, parsePaused)
	return err
}

func parsePaused(state string) (bool, error) {
	if state = strings.ToLower(state); state != "active" && state != "paused" {
		return false, fmt.Errorf("%.40q is neither active nor paused", state)
	}
	return state == "paused", nil
}

func (s *scheduleSelection) schedules(c *route.Call) iter.Seq2[*schedules.Schedule, error] {
	return func(yield func(*schedules.Schedule, error) bool) {
		for schedule, err := range schedules.ListAfter(c.Ctx(), c.App, s.cursor) {
			if (err != nil || s.matches(schedule)) && !yield(schedule, err) {
				return
			}
		}
	}
}

func (s *scheduleSelection) matches(schedule *schedules.Schedule) bool {
	return (!s.byID || slices.Contains(s.ids, schedule.ID)) &&
		(len(s.states) == 0 || slices.Contains(s.states, schedule.Paused)) &&
		s.filter.Covers(schedule.CreatedAt) && s.filter.Matches(&message.Message{Content: schedule.Content})
}
