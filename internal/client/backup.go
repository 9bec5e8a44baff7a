package client

import (
	"context"
	"net/http"
)

// Backup is how the server's backups are going. Times are Unix milliseconds, or zero.
type Backup struct {
	Scheduled bool  `json:"scheduled"`
	LastGood  int64 `json:"lastGood"`
	FailedAt  int64 `json:"failedAt"`
	Overdue   bool  `json:"overdue"`
}

// Backup asks for the last good backup and the last failure.
func (c *Client) Backup(ctx context.Context) (backup Backup, err error) {
	err = c.call(ctx, http.MethodGet, "/v1/backup", nil, &backup)
	return backup, err
}
