package native

import (
	"strconv"
	"time"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/cron"
)

const maxPreviewRuns = 100

func previewCron(c *route.Call) error {
	schedule, err := cron.ParseNew(c.Query("cron"))
	if err != nil {
		return route.Invalid("cron: %v", err)
	}
	count, err := strconv.Atoi(c.DefaultQuery("count", "5"))
	if err != nil || count < 1 || count > maxPreviewRuns {
		return route.Invalid("count must be from 1 to %d", maxPreviewRuns)
	}
	after := time.Now()
	if text, given := c.GetQuery("after"); given {
		milli, err := strconv.ParseUint(text, 10, 43) // up to the year 2248
		if err != nil {
			return route.Invalid("after must be a Unix time in milliseconds")
		}
		after = time.UnixMilli(int64(milli))
	}

	runs := make([]int64, count)
	for i := range runs {
		after = schedule.Next(after)
		runs[i] = after.UnixMilli()
	}
	return c.OK(map[string][]int64{"runs": runs})
}
