package doctor

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/duepost/duepost/internal/client"
)

func examineBackup(ctx context.Context, api *client.Client) Finding {
	backup, err := api.Backup(ctx)
	last := "there is no good backup yet"
	if backup.LastGood != 0 {
		last = fmt.Sprintf("the last good one is %s old, from %s", time.Since(time.UnixMilli(backup.LastGood)).Round(time.Second), moment(backup.LastGood))
	}
	switch {
	case client.Status(err) == http.StatusForbidden:
		return backupCheck.skipped("needs a token with the read scope")
	case err != nil:
		return backupCheck.skipped("the server did not say: %v", err)
	case !backup.Scheduled:
		return backupCheck.skipped("there is none: the server makes backups only with BACKUP_URL")
	case backup.FailedAt != 0:
		return backupCheck.warning("an attempt failed at %s; %s", moment(backup.FailedAt), last).fix(seeLog)
	case backup.Overdue:
		return backupCheck.warning("one is overdue; %s", last).fix(seeLog)
	case backup.LastGood == 0:
		return backupCheck.warning("%s", last).fix("The first is being made. Run doctor again when it has had time to finish.")
	default:
		return backupCheck.ok("%s", last)
	}
}
