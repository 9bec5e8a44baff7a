package apps_test

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/fixture"
)

func withAuditDatabase(t *testing.T) *fixture.Fixture {
	t.Parallel()
	return fixture.NewWithDatabase(t, cmp.Or(testkit.DatabaseURL(t), testkit.SQLiteURL(t)))
}

func moveAudit(f *fixture.Fixture) {
	for must(f.Store().MoveAudit(f.T.Context())) {
	}
}

func TestTheAuditLogReadsTheSameWhereverItsEntriesAre(t *testing.T) {
	f := withAuditDatabase(t)
	c, admin, actions := fixture.Caller(f.App), f.Store().CommandCaller(), []string{"queue.put", "queue.delete", "schedule.put"}
	recordSome := func(from, to int) {
		for i := from; i < to; i++ {
			if record(t, c, actions[i%3], strconv.Itoa(i)); i%50 == 0 {
				f.Store().Audit(t.Context(), admin, "other", "app.update", "theirs", new(error))
			}
		}
	}
	recordSome(0, 600)
	all := readAll(t, c, apps.AuditQuery{})
	require.Len(t, all, 600)
	views := func() (found [][]apps.AuditEntry) {
		for _, q := range []apps.AuditQuery{
			{}, {Count: 70}, {Actions: []string{"queue"}}, {Actions: []string{"queue.delete", "schedule"}, Count: 90},
			{From: all[500].Time(), To: all[100].Time()}, {App: "other"},
		} {
			found = append(found, readAll(t, c, q), readAll(t, admin, q))
		}
		return found
	}
	inStore := views()

	require.True(t, must(f.Store().MoveAudit(t.Context())))
	assert.Equal(t, inStore, views(), "with some in each place")
	moveAudit(f)
	assert.Equal(t, inStore, views(), "with all in the database")

	for _, stream := range []string{"audit", "audit:of:other", "audit:of:" + f.Name()} {
		assert.Zero(t, must(f.Redis().XLen(t.Context(), f.Store().Server().Key(stream)).Result()), stream)
	}
}

func TestNoAuditEntryIsMissedOrRepeatedWhileNodesMoveThem(t *testing.T) {
	f := withAuditDatabase(t)
	c, done := fixture.Caller(f.App), make(chan struct{})
	var movers sync.WaitGroup
	stop := sync.OnceFunc(func() { close(done); movers.Wait() })
	defer stop()
	for range 2 {
		movers.Go(func() {
			for {
				select {
				case <-done:
					return
				case <-time.After(time.Millisecond):
					moveAudit(f)
				}
			}
		})
	}

	var want []string
	for i := range 80 {
		record(t, c, "queue.put", strconv.Itoa(i))
		want = slices.Insert(want, 0, strconv.Itoa(i))
		require.Equal(t, want, targets(readAll(t, c, apps.AuditQuery{Count: 30})))
	}
	stop()
	moveAudit(f)
	assert.EqualValues(t, len(want), must(f.Store().Collection("audit").Usage(t.Context())).Items)
}

func TestTheDatabaseKeepsAuditEntriesForTheirRetentionAndForTheAdmin(t *testing.T) {
	f := withAuditDatabase(t)
	ctx, store, admin := t.Context(), f.Store(), f.Store().CommandCaller()
	for _, age := range []time.Duration{apps.AuditRetention + time.Hour, apps.AuditRetention - time.Hour} {
		at := time.Now().Add(-age).UnixMilli()
		entry := redisx.Encode(apps.AuditEntry{App: f.Name(), At: at, Target: "old"})
		require.NoError(t, f.Redis().XAdd(ctx, &redis.XAddArgs{Stream: store.Server().Key("audit"), ID: fmt.Sprint(at, "-0"), Values: []string{"entry", entry}}).Err())
	}
	store.Audit(ctx, admin, f.Name(), apps.AuditAppDelete, "deleted", new(error))
	moveAudit(f)
	require.EqualValues(t, 3, must(store.Collection("audit").Usage(ctx)).Items)

	must(store.ExpireAudit(ctx))
	must(f.Database().DeleteApp(ctx, f.DatabaseName()))

	assert.EqualValues(t, 2, must(store.Collection("audit").Usage(ctx)).Items)
	assert.Equal(t, []string{"deleted", "old"}, targets(readAll(t, admin, apps.AuditQuery{App: f.Name()})))
	assert.Empty(t, readAll(t, fixture.Caller(f.App), apps.AuditQuery{}), "a later app of the name")
}
