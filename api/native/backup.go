package native

import (
	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/backup"
)

// backupJSON has neither the location nor a failure's cause, which are the operator's.
type backupJSON struct {
	Scheduled bool  `json:"scheduled"`
	LastGood  int64 `json:"lastGood,omitempty"`
	FailedAt  int64 `json:"failedAt,omitempty"`
	Overdue   bool  `json:"overdue"`
}

func getBackup(c *route.Call) error {
	status, err := backup.ReadStatus(c.Ctx(), c.App.Store())
	if err != nil {
		return err
	}
	return c.OK(backupJSON{status.Plan != nil, optionalMilli(status.LastGood), optionalMilli(status.FailedAt), status.IsOverdue()})
}
