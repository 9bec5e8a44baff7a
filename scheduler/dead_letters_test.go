package scheduler_test

import (
	"testing"

	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestDeadLettersInTheDatabaseAgeOut(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Settings{"DATABASE_URL": testkit.SQLiteURL(t), "DEAD_LETTER_RETENTION": "3s"})
	r.Publish(rig.NewReceiver(t, rig.Status(500)).URL, rig.Header{"Upstash-Retries": "0"}, "")

	rig.Await(t, "the letter to move, expire and leave nothing", func() bool {
		usage, err := r.App.Collection(queue.DeadLetterCollection).Usage(t.Context())
		return err == nil && usage.Position != "" && usage.Documents == 0
	})
	r.AwaitDeadLetters(0)
}
