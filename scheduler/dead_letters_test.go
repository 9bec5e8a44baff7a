package scheduler_test

import (
	"testing"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestDeadLettersInTheDatabaseAgeOut(t *testing.T) {
	t.Parallel()
	const name = "shop"
	settings := rig.Settings{"REDIS_URL": testkit.StartRedis(t).URL(), "DATABASE_URL": testkit.SQLiteURL(t), "HTTP_TOKENS": name + ":" + auth.GenerateSecret(name)}
	r := rig.New(t, settings) // with the default retention, so that the letter cannot expire before it moves
	r.Publish(rig.NewReceiver(t, rig.Status(500)).URL, rig.Header{"Upstash-Retries": "0"}, "")
	rig.Await(t, "the letter to move", func() bool {
		held, err := r.App.Usage(t.Context())
		return err == nil && held.Dead == 0 && usageOf(t, r.App, queue.DeadLetterCollection).Documents == 1
	})
	r.Stop()

	r = rig.New(t, settings, rig.Settings{"DEAD_LETTER_RETENTION": "3s"})

	rig.Await(t, "the letter to expire and leave nothing", func() bool {
		usage, err := r.App.Collection(queue.DeadLetterCollection).Usage(t.Context())
		return err == nil && usage.Position != "" && usage.Documents == 0
	})
	r.AwaitDeadLetters(0)
}
