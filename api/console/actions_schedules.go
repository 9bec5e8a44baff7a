package console

import (
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/schedules"
)

var scheduleActions = map[string]action{
	"pause-schedule":  {Label: "Pause", scope: auth.Manage, done: "The schedule is paused.", do: operation(schedules.Pause)},
	"resume-schedule": {Label: "Resume", scope: auth.Manage, done: "The schedule is running.", do: operation(schedules.Resume)},
	"delete-schedule": {
		Label: "Delete", Question: "Delete this schedule?", Danger: true,
		scope: auth.Manage, done: "The schedule is deleted.",
		do: func(p *page, id string) error {
			p.next = root + "/schedules"
			return schedules.Delete(p.Ctx(), p.Caller, id)
		},
	},
}
