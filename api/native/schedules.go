package native

import (
	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/schedules"
)

func runSchedule(c *route.Call) error {
	ids, err := schedules.Run(c.Ctx(), c.Caller, c.Param("id"))
	if err != nil {
		return err
	}
	return c.OK(map[string][]string{"messageIds": ids})
}
