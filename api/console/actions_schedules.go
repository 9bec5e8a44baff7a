package console

import (
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/schedules"
)

var scheduleActions = map[string]action{
	"pause-schedule":  {Label: "Pause", scope: auth.Manage, done: "The schedule is paused.", do: operation(schedules.Pause)},
	"resume-schedule": {Label: "Resume", scope: auth.Manage, done: "The schedule is running.", do: operation(schedules.Resume)},
	"run-schedule": {
		Label: "Run now", Question: "Publish this schedule's message now? Its next tick stays as it is.",
		scope: auth.Manage, done: "The schedule's message is published.",
		do: func(p *page, id string) error { return errorOf(schedules.Run(p.Ctx(), p.Caller, id)) },
	},
	"delete-schedule": {
		Label: "Delete", Question: "Delete this schedule?", Danger: true,
		scope: auth.Manage, done: "The schedule is deleted.",
		do: func(p *page, id string) error {
			p.next = root + "/schedules"
			return schedules.Delete(p.Ctx(), p.Caller, id)
		},
	},
}
