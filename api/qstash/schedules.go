package qstash

import (
	"cmp"
	"errors"
	"regexp"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/cron"
	"github.com/duepost/duepost/internal/groups"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/schedules"
)

var scheduleAction = regexp.MustCompile(`^/([^/:]+)/(pause|resume)$`)

// singleMessageOptions make no sense for a message that is published on every tick.
var singleMessageOptions = append([]string{"Upstash-Not-Before"}, mergingOptions...)

// scheduleOptions would be ignored anywhere else.
var scheduleOptions = []string{"Upstash-Cron", "Upstash-Schedule-Id", "Upstash-Queue-Name", "Duepost-Paused", "Duepost-Skip-If-Running"}

// scheduleFields are the options that set the fields which schedules.Put names.
var scheduleFields = map[string]string{"id": "Upstash-Schedule-Id", "cron": "Upstash-Cron"}

type scheduleJSON struct {
	ScheduleID  string `json:"scheduleId"`
	Cron        string `json:"cron"`
	Destination string `json:"destination"`
	contentJSON
	CreatedAt          int64             `json:"createdAt"`
	Retries            int               `json:"retries"`
	IsPaused           bool              `json:"isPaused"`
	Delay              int64             `json:"delay,omitempty"`
	Timeout            int64             `json:"timeout,omitempty"`
	LastScheduleTime   int64             `json:"lastScheduleTime,omitempty"`
	NextScheduleTime   int64             `json:"nextScheduleTime,omitempty"`
	LastScheduleStates map[string]string `json:"lastScheduleStates,omitempty"`
	SkipIfRunning      bool              `json:"skipIfRunning,omitempty"`
	Error              string            `json:"error,omitempty"`
	CronWarning        string            `json:"cronWarning,omitempty"`
}

var scheduleStates = map[message.Phase]string{
	message.Waiting:    "IN_PROGRESS",
	message.InFlight:   "IN_PROGRESS",
	message.Delivered:  "SUCCESS",
	message.Cancelling: "FAIL",
	message.Cancelled:  "FAIL",
	message.Dead:       "FAIL",
}

func renderSchedule(c *route.Call, s *schedules.Schedule) (*scheduleJSON, error) {
	content, err := renderContent(c, &s.Content)
	if err != nil {
		return nil, err
	}
	lastRun, err := schedules.LastRun(c.Ctx(), c.App, s)
	if err != nil {
		return nil, err
	}
	states := make(map[string]string, len(lastRun))
	for id, m := range lastRun {
		states[id] = scheduleStates[m.Phase]
	}
	return &scheduleJSON{
		ScheduleID:         s.ID,
		Cron:               s.Cron,
		Destination:        cmp.Or(s.Content.RedactedURL(), s.Content.Group),
		contentJSON:        content,
		CreatedAt:          s.CreatedAt.UnixMilli(),
		Retries:            s.Content.Retries,
		IsPaused:           s.Paused,
		Delay:              wholeSeconds(s.Delay),
		Timeout:            wholeSeconds(s.Content.Timeout),
		LastScheduleTime:   optionalMilli(s.LastTick),
		NextScheduleTime:   optionalMilli(s.NextTick),
		LastScheduleStates: states,
		SkipIfRunning:      s.SkipIfRunning,
		Error:              route.AsTopic(s.LastError),
		CronWarning:        cron.Warning(s.Cron),
	}, nil
}

// postSchedule tells an action from a destination itself, as gin cannot have a
// catch-all beside other routes.
func postSchedule(c *route.Call) error {
	action := scheduleAction.FindStringSubmatch(c.Param("destination"))
	if action == nil {
		return createSchedule(c)
	}
	if err := c.TakeOnly(); err != nil {
		return err
	}
	c.AddParam("id", action[1])
	if action[2] == "pause" {
		return pauseSchedule(c)
	}
	return resumeSchedule(c)
}

func createSchedule(c *route.Call) error {
	s, err := readSubmission(c, 2)
	if err != nil {
		return err
	}
	if groups.NameIn(s.destination) != "" { // which has no query of its own
		if err := c.TakeOnly(optionsQuery, route.Body); err != nil {
			return err
		}
	}
	own := newOptions(s.options)
	read(own, "Upstash-Queue-Name", &s.queue, parseName)
	if err := own.refuse(singleMessageOptions, "a schedule does not take this option"); err != nil {
		return err
	}

	d, group, o, err := compose(c, s)
	if err != nil {
		return err
	}
	id, plan := cmp.Or(o.text("Upstash-Schedule-Id"), schedules.NewID()), schedules.Plan{Cron: o.text("Upstash-Cron"), Content: d.Content, Delay: d.Delay}
	if group != nil {
		plan.Defaults = group.Defaults
	}
	read(o, "Duepost-Skip-If-Running", &plan.SkipIfRunning, ParseBool)
	pause := schedules.KeepPause
	if read(o, "Duepost-Paused", &pause, parsePausing); o.err != nil {
		return o.err
	}

	if err := schedules.Put(c.Ctx(), c.Caller, id, plan, pause); err != nil {
		if invalid, ok := errors.AsType[*apps.Error](err); ok {
			return &apps.Error{Kind: invalid.Kind, Field: cmp.Or(scheduleFields[invalid.Field], invalid.Field), Reason: invalid.Reason}
		}
		return err
	}
	return c.OK(map[string]string{"scheduleId": id})
}

func parsePausing(text string) (schedules.Pausing, error) {
	paused, err := ParseBool(text)
	if paused {
		return schedules.SetPause, nil
	}
	return schedules.LiftPause, err
}

func getSchedule(c *route.Call) error {
	schedule, err := schedules.Get(c.Ctx(), c.App, c.Param("id"))
	return route.One(c, schedule, err, renderSchedule)
}

func pauseSchedule(c *route.Call) error {
	return c.Done(schedules.Pause(c.Ctx(), c.Caller, c.Param("id")))
}

func resumeSchedule(c *route.Call) error {
	return c.Done(schedules.Resume(c.Ctx(), c.Caller, c.Param("id")))
}

func deleteSchedule(c *route.Call) error {
	return c.Done(schedules.Delete(c.Ctx(), c.Caller, c.Param("id")))
}
