package console_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/backup"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestTheOverviewSaysHowBackupsAreGoing(t *testing.T) {
	_, b := open(t)
	assert.Contains(t, b.get("/console").html, "There is no backup")

	r := rig.New(t, rig.Settings{"REDIS_URL": testkit.StartRedis(t).URL(), "BACKUP_URL": "file://" + t.TempDir(), "BACKUP_CRON": "@yearly"})
	var status backup.Status
	rig.Await(t, "the first backup", func() bool {
		status, _ = backup.ReadStatus(t.Context(), r.App.Store())
		return !status.LastGood.IsZero()
	})
	status.Failure, status.FailedAt = "the operator's own business", time.Now()
	require.NoError(t, status.Save(t.Context(), r.App.Store()))

	html := signIn(t, r, r.Token).get("/console").html
	assert.Contains(t, html, "Last good backup")
	assert.Contains(t, html, "A backup failed at")
	assert.NotContains(t, html, "own business")
}
