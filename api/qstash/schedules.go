package qstash

import (
	"cmp"
	"errors"
	"regexp"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/cron"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/schedules"
)

var scheduleAction = regexp.MustCompile(`^/([^/:]+)/(pause|resume)$`)

// singleMessageOptions make no sense for a message that is published on every tick.
var singleMessageOptions = append([]string{"Upstash-Not-Before"}, mergingOptions...)

// scheduleOptions would be ignored anywhere else.
var scheduleOptions = []string{"Upstash-Cron", "Upstash-Schedule-Id", "Upstash-Queue-Name", "Duepost-Paused", "Duepost-Skip-If-Running"}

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
		Error:              s.LastError,
		CronWarning:        cron.Warning(s.Cron),
	}, nil
}

// postSchedule tells an action from a destination itself, as gin cannot have a
// catch-all beside other routes.
func (p *publisher) postSchedule(c *route.Call) error {
	action := scheduleAction.FindStringSubmatch(c.Param("destination"))
	if action == nil {
		return p.createSchedule(c)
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

func (p *publisher) createSchedule(c *route.Call) error {
	s, err := readSubmission(c, 2)
	if err != nil {
		return err
	}
	if groupName(s.destination) != "" { // which has no query of its own
		if err := c.TakeOnly(optionsQuery, route.Body); err != nil {
			return err
		}
	}
	own := newOptions(s.options)
	read(own, "Upstash-Queue-Name", &s.queue, parseName)
	if err := own.refuse(singleMessageOptions, "a schedule does not take this option"); err != nil {
		return err
	}

	d, _, o, err := p.compose(c, s)
	if err != nil {
		return err
	}
	d.Trace = nil // each tick is a trace of its own
	id, plan := message.NewID("scd_"), schedules.Plan{Content: d.Content, Delay: d.Delay}
	read(o, "Upstash-Schedule-Id", &id, parseName)
	read(o, "Upstash-Cron", &plan.Cron, parseCron)
	read(o, "Duepost-Skip-If-Running", &plan.SkipIfRunning, parseBool)
	var paused bool
	read(o, "Duepost-Paused", &paused, parseBool)
	if plan.Cron == "" {
		o.fail("Upstash-Cron", errors.New("a schedule needs a cron expression"))
	}
	if o.err != nil {
		return o.err
	}

	put := schedules.Put
	if paused {
		put = schedules.PutPaused
	} else if o.text("Duepost-Paused") != "" {
		put = schedules.PutActive
	}
	if err := put(c.Ctx(), c.App, id, plan); err != nil {
		return err
	}
	return c.OK(map[string]string{"scheduleId": id})
}

func parseCron(text string) (string, error) {
	_, err := cron.ParseNew(text)
	return text, err
}

func getSchedule(c *route.Call) error {
	schedule, err := schedules.Get(c.Ctx(), c.App, c.Param("id"))
	return route.One(c, schedule, missingSchedule(c, err), renderSchedule)
}

func pauseSchedule(c *route.Call) error {
	return c.Done(missingSchedule(c, schedules.Pause(c.Ctx(), c.App, c.Param("id"))))
}

func resumeSchedule(c *route.Call) error {
	return c.Done(missingSchedule(c, schedules.Resume(c.Ctx(), c.App, c.Param("id"))))
}

func deleteSchedule(c *route.Call) error {
	return c.Done(schedules.Delete(c.Ctx(), c.App, c.Param("id")))
}

func missingSchedule(c *route.Call, err error) error {
	return route.Missing(err, "schedule", c.Param("id"))
}
