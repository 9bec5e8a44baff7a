package scheduler_test

import (
	"context"
	"crypto/rand"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/blocks"
	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/fixture"
	"github.com/duepost/duepost/internal/testkit/rig"
	"github.com/duepost/duepost/scheduler"
	"github.com/duepost/duepost/workflow"
)

func sqliteURL(t *testing.T) string {
	return "sqlite:" + filepath.Join(t.TempDir(), "duepost.db")
}

// noise does not compress.
func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return string(data)
}

func usageOf(t *testing.T, app *apps.App, collection string) database.Usage {
	usage, err := app.Collection(collection).Usage(t.Context())
	require.NoError(t, err)
	return usage
}

func sizeOf(t *testing.T, app *apps.App) int64 {
	size, err := app.Database().Size(t.Context())
	require.NoError(t, err)
	return size
}

func TestOldHistoryLeavesTheDatabaseAndItsDiskButNotWhatStillNeedsIt(t *testing.T) {
	t.Parallel()
	const name = "shop"
	settings := rig.Settings{"REDIS_URL": testkit.StartRedis(t).URL(), "DATABASE_URL": sqliteURL(t), "HTTP_TOKENS": name + ":" + auth.GenerateSecret(name)}
	r, accepts, fails := rig.New(t, settings), rig.NewReceiver(t), rig.NewReceiver(t, rig.Status(500), rig.Status(200))
	body := noise(100 << 10)
	waiting := r.Publish(accepts.URL, rig.Header{"Upstash-Delay": "1h"}, body)
	r.Publish(fails.URL, rig.Header{"Upstash-Retries": "0"}, body)
	letter := r.AwaitDeadLetters(1)[0]["dlqId"].(string)
	for range 40 {
		r.Publish(accepts.URL, nil, noise(100<<10))
	}
	run := r.Post("/v2/trigger/"+accepts.URL, rig.Header{"Upstash-Delay": "1h"}, "").Object()["workflowRunId"].(string)
	r.Delete("/v2/workflows/runs/" + run).OK()
	require.NoError(t, deadletters.MoveAll(t.Context(), r.App))
	rig.Await(t, "the copies", func() bool {
		_, err := workflow.Move(t.Context(), r.App)
		require.NoError(t, err)
		return usageOf(t, r.App, queue.BlobCollection).Documents == 41 && usageOf(t, r.App, workflow.Collection).Documents > 0 &&
			usageOf(t, r.App, queue.DeadLetterCollection).Documents == 1
	})
	require.Greater(t, sizeOf(t, r.App), int64(4e6))
	r.Stop()

	r = rig.New(t, settings, rig.Settings{"HISTORY_RETENTION": "1ms"})
	rig.Await(t, "the history to go", func() bool {
		return usageOf(t, r.App, blocks.CollectionName).Documents+usageOf(t, r.App, workflow.Collection).Documents == 0 && sizeOf(t, r.App) < 500e3
	})

	assert.Equal(t, false, r.Get("/v1/history").Object()["shortened"])
	r.Post("/v1/messages/"+waiting+"/reschedule", nil, `{"delay": "0s"}`).OK()
	assert.Equal(t, body, string(accepts.Await(41)[40].Body))
	r.Post("/v2/dlq/retry/"+letter, nil, "").OK()
	assert.Equal(t, body, string(fails.Await(2)[1].Body))
}

func TestHistoryIsKeptForSevenDaysByDefault(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	r := rig.New(t, rig.Settings{"DATABASE_URL": sqliteURL(t)})
	older, newer, kept := message.NewMessageID(), message.NewMessageID(), blocks.Of(r.App)
	isKept := func(id string) bool {
		items, err := blocks.About(t.Context(), r.App, []string{id}, nil)
		require.NoError(t, err)
		return len(items) > 0
	}

	// Written together, so that the step of expiry that takes one has judged the other.
	require.NoError(t, kept.Update(t.Context(), func(tx *database.Tx) error {
		return tx.Put(kept, append(deliveredAgo(older, 8*day), deliveredAgo(newer, 6*day)...)...)
	}))
	rig.Await(t, "the history of eight days ago to go", func() bool { return !isKept(older) })

	assert.True(t, isKept(newer), "the history of six days ago")
}

// deliveredAgo returns the history of a message that was delivered some time ago.
func deliveredAgo(id string, ago time.Duration) []database.Document {
	at := time.Now().Add(-ago)
	m := &message.Message{ID: id, Content: fixture.Draft().Content, CreatedAt: at, NotBefore: at, UpdatedAt: at, Phase: message.Delivered}
	place := blocks.Place{Milli: uint64(at.UnixMilli())}
	return blocks.Pack(place, []blocks.Item{{Message: m, Steps: []blocks.Step{{Place: place, State: message.StateDelivered}}}})
}

func TestTheLargestAppGivesWayAndIsTold(t *testing.T) {
	t.Parallel()
	smallToken := auth.GenerateSecret("small")
	r := rig.New(t, rig.Settings{
		"DATABASE_URL": sqliteURL(t), "HISTORY_MAX_BYTES": "1MiB", "HTTP_TOKENS": "large:" + auth.GenerateSecret("large") + ",small:" + smallToken,
	})
	small, receiver := r.As(smallToken), rig.NewReceiver(t)
	small.Publish(receiver.URL, nil, noise(100<<10))
	var ids []string
	for range 30 {
		ids = append(ids, r.Publish(receiver.URL, nil, noise(100<<10)))
		rig.Await(t, "its delivery", func() bool {
			return len(r.Get("/v2/logs?state=DELIVERED&messageId="+ids[len(ids)-1]).Items("logs")) == 1
		})
		require.NoError(t, history.CopyAll(t.Context(), r.App))
	}

	rig.Await(t, "the limit to hold", func() bool { return usageOf(t, r.App, queue.BlobCollection).Bytes < 1<<20 })
	rig.Await(t, "the cut to be recorded", func() bool { return r.Get("/v1/history").Object()["shortened"] == true })

	assert.Empty(t, r.Get("/v2/logs?messageId="+ids[0]).Items("logs"))
	assert.NotEmpty(t, r.Get("/v2/logs?messageId="+ids[29]).Items("logs"))
	assert.Len(t, small.Get("/v2/logs").Items("logs"), 3)
	assert.Equal(t, false, small.Get("/v1/history").Object()["shortened"])
	assert.Contains(t, string(r.Get("/metrics").Body), `duepost_history_shortened{app="large"} 1`)
	awaitLog(t, r, `less than HISTORY_RETENTION" app=large`)
}

func TestHistoryGivesWayAsTheDiskFillsAndThenDeadLettersStopMoving(t *testing.T) {
	t.Parallel()
	f := fixture.NewWithDatabase(t, sqliteURL(t))
	var free atomic.Int64
	free.Store(1 << 30)
	s := scheduler.New(scheduler.Options{
		Store: f.Store(), Retention: scheduler.Retention{History: time.Hour}, Log: slog.New(slog.DiscardHandler),
		DatabaseDisk: &scheduler.DatabaseDisk{HasStore: true, Free: func() (int64, error) { return free.Load(), nil }},
	})
	die := func() error {
		f.Add()
		f.End(f.ClaimOne(), message.GiveUp)
		return deadletters.MoveAll(t.Context(), f.App)
	}
	require.NoError(t, die())
	require.NoError(t, history.CopyAll(t.Context(), f.App))

	free.Store(70 << 20) // the store's reserve, and most of the margin
	require.NoError(t, die())
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { s.Run(ctx) })
	rig.Await(t, "the history to go", func() bool {
		losses, err := history.ReadLosses(t.Context(), f.App, time.Hour)
		return err == nil && losses.IsShortened
	})
	stop()
	running.Wait()
	require.NoError(t, deadletters.MoveAll(t.Context(), f.App))

	free.Store(40 << 20)
	require.ErrorIs(t, die(), database.ErrFull)
	assert.EqualValues(t, 2, usageOf(t, f.App, queue.DeadLetterCollection).Documents)
	assert.EqualValues(t, 3, f.Backlog().DeadLetters)

	free.Store(1 << 30)
	require.NoError(t, deadletters.MoveAll(t.Context(), f.App))
	assert.EqualValues(t, 3, usageOf(t, f.App, queue.DeadLetterCollection).Documents)
}
