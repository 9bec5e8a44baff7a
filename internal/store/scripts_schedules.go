package store

import (
	"fmt"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

var (
	deleteScheduleScript = redisx.Script{Name: "delete_schedule"}
	dueSchedulesScript   = redisx.Script{Name: "due_schedules"}
	fireSchedulesScript  = redisx.Script{Name: "fire_schedules"}
	pauseScheduleScript  = redisx.Script{Name: "pause_schedule"}
	putScheduleScript    = redisx.Script{Name: "put_schedule", Confirmed: true}
	readSchedulesScript  = redisx.Script{Name: "read_schedules"}
)

var scheduleReasons = redisx.Reasons{"too-many-schedules": fmt.Errorf("%w: an app may have %d schedules", redisx.ErrLimit, message.MaxSchedules)}
