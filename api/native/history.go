package native

import (
	"strings"
	"time"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/erasure"
	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/message"
)

type reachJSON struct {
	Since     int64         `json:"since,omitempty"`
	Retention string        `json:"retention"`
	Shortened bool          `json:"shortened"`
	Dropped   *droppedJSON  `json:"dropped,omitempty"`
	Database  *databaseJSON `json:"database,omitempty"`
}

type droppedJSON struct {
	Events int64 `json:"events"`
	From   int64 `json:"from"`
	To     int64 `json:"to"`
}

type databaseJSON struct {
	Up            bool  `json:"up"`
	Bytes         int64 `json:"bytes,omitempty"`
	UncopiedSince int64 `json:"uncopiedSince,omitempty"`
}

func getReach(retention time.Duration) route.Handler {
	return func(c *route.Call) error {
		database := history.ReadDatabase(c.Ctx(), c.App.Store())
		reach, err := history.ReadReach(c.Ctx(), c.App, retention, database)
		if err != nil {
			return err
		}
		body := reachJSON{Retention: message.FormatDuration(retention), Shortened: reach.IsShortened}
		if reach.IsKnown {
			body.Since = optionalMilli(reach.Since)
		}
		if dropped := reach.Dropped; dropped.Events > 0 {
			body.Dropped = &droppedJSON{dropped.Events, dropped.From.UnixMilli(), dropped.To.UnixMilli()}
		}
		if database != nil {
			body.Database = &databaseJSON{database.Up, database.Bytes, optionalMilli(reach.UncopiedSince)}
		}
		return c.OK(body)
	}
}

func optionalMilli(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

func erase(c *route.Call) error {
	var body struct {
		MessageID string `json:"messageId"`
		Label     string `json:"label"`
	}
	if err := c.BindBody(&body); err != nil {
		return err
	}
	erased, err := erasure.Erase(c.Ctx(), c.Caller, erasure.Target{MessageID: strings.TrimSpace(body.MessageID), Label: strings.TrimSpace(body.Label)})
	if err != nil {
		return err
	}
	return c.OK(map[string]int{"messages": erased.Messages, "runs": erased.Runs})
}
