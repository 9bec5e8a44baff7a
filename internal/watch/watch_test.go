package watch_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/backup"
	"github.com/duepost/duepost/internal/cron"
	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/notice"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/mailbox"
	"github.com/duepost/duepost/internal/testkit/rig"
	"github.com/duepost/duepost/internal/watch"
)

func TestMain(m *testing.M) {
	testkit.Main(m)
}

// watched is a node with a Redis of its own, and a receiver for ALERT_URL.
type watched struct {
	*rig.Rig
	t          *testing.T
	redis      *testkit.Redis
	receiver   *rig.Receiver
	isDiskFull atomic.Bool
}

func newWatched(t *testing.T, settings rig.Settings, answers ...http.HandlerFunc) *watched {
	redis := testkit.StartRedis(t)
	return &watched{Rig: rig.New(t, rig.Settings{"REDIS_URL": redis.URL()}, settings), t: t, redis: redis, receiver: rig.NewReceiver(t, answers...)}
}

// watchFrom runs a quick watcher, as another node would.
func (w *watched) watchFrom(node string) (stop func()) {
	watcher := watch.New(watch.Options{
		Store: w.Store, Target: notice.Target{URL: w.receiver.URL, Format: notice.JSON}, Node: node,
		HistoryRetention: time.Hour, DatabaseIsFull: w.isDiskFull.Load, Log: slog.New(slog.DiscardHandler),
		Pace: watch.Pace{Look: 20 * time.Millisecond, Settle: 100 * time.Millisecond, Remind: time.Hour, Standby: time.Hour},
	})
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { watcher.Run(ctx) })
	stop = func() { cancel(); running.Wait() }
	w.t.Cleanup(stop)
	return stop
}

// states returns those that have been sent of an event.
func (w *watched) states(event string) (states []string) {
	for _, delivery := range w.receiver.All() {
		var n struct{ Event, State string }
		require.NoError(w.t, json.Unmarshal(delivery.Body, &n))
		if n.Event == event {
			states = append(states, n.State)
		}
	}
	return states
}

func (w *watched) await(event string, states ...string) {
	w.t.Helper()
	rig.Await(w.t, event+" to be "+strings.Join(states, ", "), func() bool { return len(w.states(event)) >= len(states) })
	require.Equal(w.t, states, w.states(event))
}

func TestANodeMailsThatItsStoreIsDown(t *testing.T) {
	t.Parallel()
	box := mailbox.Start(t, mailbox.Options{})
	w := newWatched(t, rig.Settings{"SMTP_URL": "smtp://" + box.Addr, "ALERT_URL": "mailto:ops@example.com"})

	w.redis.Kill()

	rig.Await(t, "a mail", func() bool { return len(box.Letters()) > 0 })
	assert.Contains(t, box.Letters()[0].Header.Get("Subject"), "Firing: The store does not answer")
}

func TestOneOfTwoNodesTellsOfAnOutageOfTheStore(t *testing.T) {
	t.Parallel()
	w := newWatched(t, nil)
	w.isDiskFull.Store(true)
	w.watchFrom("a")
	w.watchFrom("b")
	w.await("database-nearly-full", "firing") // so both know who has the lock

	w.redis.Kill()
	w.await("store-down", "firing")
	w.redis.Start()
	w.await("store-down", "firing", "resolved")
}

func TestANoticeThatFailsIsSentAgainThoughItsTroubleHasEnded(t *testing.T) {
	t.Parallel()
	w := newWatched(t, nil, rig.Status(500), rig.Status(500), rig.Status(200))
	w.isDiskFull.Store(true)
	w.watchFrom("a")
	w.receiver.Await(1)
	w.isDiskFull.Store(false)
	w.await("database-nearly-full", "firing", "firing", "firing", "resolved")
}

func TestTheNextNodeKnowsWhatWasTold(t *testing.T) {
	t.Parallel()
	w := newWatched(t, nil)
	w.isDiskFull.Store(true)
	stop := w.watchFrom("a")
	rig.Await(t, "the notice to be recorded", func() bool { return w.redis.Client().Exists(t.Context(), w.Store.Server().Key("troubles")).Val() == 1 })
	stop()

	w.watchFrom("b")
	require.NoError(t, history.NoteCut(t.Context(), w.App, time.Now()))
	w.await("history-shortened", "firing")
	w.isDiskFull.Store(false)
	w.await("database-nearly-full", "firing", "resolved")
}

func TestAFullStoreAndDroppedHistory(t *testing.T) {
	t.Parallel()
	w := newWatched(t, nil)
	w.watchFrom("a")
	now := time.Now().UnixMilli()
	require.NoError(t, w.redis.Client().HSet(t.Context(), w.App.Key("meta"), "gap_events", 7, "gap_from", now, "gap_to", now, "dropped_events", 7).Err())
	w.await("history-dropped", "firing")

	require.NoError(t, w.redis.Client().ConfigSet(t.Context(), "maxmemory", "500kb").Err())
	w.await("store-nearly-full", "firing")
	w.await("store-refusing", "firing")
	require.NoError(t, w.redis.Client().ConfigSet(t.Context(), "maxmemory", "256mb").Err())
	w.await("store-nearly-full", "firing", "resolved")
	w.await("store-refusing", "firing", "resolved")
}

func TestADatabaseThatIsDown(t *testing.T) {
	t.Parallel()
	postgres := testkit.StartPostgres(t)
	w := newWatched(t, rig.Settings{"DATABASE_URL": postgres.URL()})
	w.watchFrom("a")

	postgres.Kill()
	w.await("database-down", "firing")
	postgres.Start()
	w.await("database-down", "firing", "resolved")
}

func TestBackupsThatAreOverdueOrFail(t *testing.T) {
	t.Parallel()
	w := newWatched(t, nil)
	daily, err := cron.Parse("@daily")
	require.NoError(t, err)
	plan := backup.Plan{Location: "file:///backups", Cron: daily, Since: time.Now().Add(-2 * time.Hour)}
	backup.SetPlan(w.Store, plan)
	w.watchFrom("a")
	w.await("backup-failed", "firing")

	status := backup.Status{Plan: &plan, LastGood: time.Now()}
	require.NoError(t, status.Save(t.Context(), w.Store))
	w.await("backup-failed", "firing", "resolved")

	status.Failure, status.Failures = "no room", 1
	require.NoError(t, status.Save(t.Context(), w.Store))
	w.await("backup-failed", "firing", "resolved", "firing")
	assert.True(t, slices.ContainsFunc(rig.Bodies(w.receiver.All()), func(body string) bool { return strings.Contains(body, "no room") }))
}
