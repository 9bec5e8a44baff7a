// Package schedules keeps cron schedules, and publishes their messages as they fall due.
package schedules

import (
	"embed"
	"fmt"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/redisx/bundle"
)

//go:embed lua
var luaFiles embed.FS

// Library is this package's Lua.
var Library = bundle.Library{Files: luaFiles}

var (
	deleteScheduleScript = redisx.Script{Name: "delete_schedule"}
	dueSchedulesScript   = redisx.Script{Name: "due_schedules"}
	fireSchedulesScript  = redisx.Script{Name: "fire_schedules"}
	pauseScheduleScript  = redisx.Script{Name: "pause_schedule"}
	putScheduleScript    = redisx.Script{Name: "put_schedule", Confirmed: true}
	readSchedulesScript  = redisx.Script{Name: "read_schedules"}
	runScheduleScript    = redisx.Script{Name: "run_schedule", Confirmed: true}
)

var reasons = redisx.Reasons{
	"too-many-schedules": fmt.Errorf("%w: an app may have %d schedules", redisx.ErrLimit, message.MaxSchedules),
	"too-many-queues":    queue.Reasons["too-many-queues"],
	"no-queue":           queue.ErrNoQueue,
	"exists":             apps.Errorf(apps.Conflict, "there is a schedule with this id already: edit it, or choose another id"),
	"running":            apps.Errorf(apps.Conflict, "the previous run is unfinished, and this schedule does not let runs overlap"),
}
