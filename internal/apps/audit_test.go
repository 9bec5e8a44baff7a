package apps_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/fixture"
	"github.com/duepost/duepost/signing"
)

func record(t *testing.T, c *apps.Caller, action, target string) {
	c.Audit(t.Context(), action, target, new(error))
}

// readAll follows a query's pages to their end.
func readAll(t *testing.T, c *apps.Caller, q apps.AuditQuery) (all []apps.AuditEntry) {
	if q.Count == 0 {
		q.Count = 300
	}
	for more := true; more; more = q.Cursor != "" {
		page := must(apps.ReadAudit(t.Context(), c, q))
		all, q.Cursor = append(all, page.Entries...), page.Cursor
	}
	return all
}

func targets(entries []apps.AuditEntry) (all []string) {
	for _, e := range entries {
		all = append(all, e.Target)
	}
	return all
}

func ownStore(t *testing.T) (*testkit.Redis, *fixture.Fixture) {
	t.Parallel()
	server := testkit.StartRedis(t)
	return server, fixture.Open(t, server.URL(), "app", signing.Keys{})
}

func TestAFloodIsCountedAndPushesNothingOut(t *testing.T) {
	server, f := ownStore(t)
	ctx, store := t.Context(), f.Store()
	c, other := fixture.Caller(f.App), fixture.Caller(fixture.Open(t, server.URL(), "other", signing.Keys{}).App)
	if left := time.Until(time.Now().Truncate(message.Day).Add(message.Day)); left < time.Minute {
		time.Sleep(left) // or midnight would renew the allowance
	}
	record(t, other, "queue.delete", "theirs")
	record(t, c, "queue.delete", "before")
	const flood = apps.AuditAllowance + 500
	for i := range flood {
		record(t, c, "schedule.put", strconv.Itoa(i))
	}
	record(t, c, "queue.delete", "after")

	check := func() (entries []apps.AuditEntry) {
		entries, calls := readAll(t, c, apps.AuditQuery{Actions: []string{"schedule"}}), 0
		for _, e := range entries {
			calls += max(e.Repeats, 1)
		}
		assert.Equal(t, flood, calls)
		assert.LessOrEqual(t, len(entries), apps.AuditAllowance+1)
		assert.Equal(t, []string{"after", "before"}, targets(readAll(t, c, apps.AuditQuery{Actions: []string{" Queue.Delete"}})))
		assert.Equal(t, []string{"theirs"}, targets(readAll(t, other, apps.AuditQuery{})))
		return entries
	}
	assert.Empty(t, check()[0].ID)

	folds := store.Server().Key("audit:folds")
	for _, name := range server.Client().ZRange(ctx, folds, 0, -1).Val() {
		require.NoError(t, server.Client().ZAdd(ctx, folds, redis.Z{Member: name, Score: 1}).Err())
	}
	closed := check()[0]
	assert.NotEmpty(t, closed.ID)
	assert.Positive(t, closed.Repeats)
	assert.Zero(t, server.Client().Exists(ctx, folds, store.Server().Key("audit:folded:app")).Val())
	t.Log("bytes an entry:", (server.Client().MemoryUsage(ctx, store.Server().Key("audit"), 0).Val()+
		server.Client().MemoryUsage(ctx, store.Server().Key("audit:of:app"), 0).Val())/apps.AuditAllowance)
}

func TestPagesAndTimesSelectEachEntryOnce(t *testing.T) {
	t.Parallel()
	c := fixture.Caller(fixture.New(t).App)
	for i := range 7 {
		record(t, c, "queue.put", strconv.Itoa(i))
		time.Sleep(2 * time.Millisecond) // so that each has a time of its own
	}

	all := readAll(t, c, apps.AuditQuery{Count: 2})

	require.Equal(t, strings.Fields("6 5 4 3 2 1 0"), targets(all))
	assert.Equal(t, all[2:5], readAll(t, c, apps.AuditQuery{From: all[4].Time(), To: all[2].Time(), Count: 1}))
	assert.Empty(t, readAll(t, c, apps.AuditQuery{Actions: []string{"queue.delete"}}))
}

func TestEntriesPastTheirRetentionAreDropped(t *testing.T) {
	server, f := ownStore(t)
	stream, old := f.Store().Server().Key("audit"), time.Now().Add(-apps.AuditRetention-time.Hour).UnixMilli()
	for i := range 300 {
		entry := redisx.Encode(apps.AuditEntry{App: "app", At: old})
		require.NoError(t, server.Client().XAdd(t.Context(), &redis.XAddArgs{Stream: stream, ID: fmt.Sprint(old, "-", i), Values: []string{"entry", entry}}).Err())
	}

	record(t, fixture.Caller(f.App), "queue.put", "new")

	assert.Equal(t, []string{"new"}, targets(readAll(t, f.Store().CommandCaller(), apps.AuditQuery{})))
	assert.Less(t, server.Client().XLen(t.Context(), stream).Val(), int64(100))
}

func TestALaterAppDoesNotSeeAnEarlierOnesEntries(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	c, admin := fixture.Caller(f.App), f.Store().CommandCaller()
	record(t, c, "queue.put", "old")
	f.Store().Audit(t.Context(), admin, f.Name(), apps.AuditAppDelete, "deleted", new(error))
	time.Sleep(2 * time.Millisecond)
	record(t, c, "queue.put", "new")

	assert.Equal(t, []string{"new"}, targets(readAll(t, c, apps.AuditQuery{App: "other"})))
	assert.Equal(t, []string{"new", "deleted", "old"}, targets(readAll(t, admin, apps.AuditQuery{App: f.Name()})))
}

func TestMakingRoomIsRecordedInAFullStore(t *testing.T) {
	server, f := ownStore(t)
	c := fixture.Caller(f.App)
	f.AddMany(3)
	require.NoError(t, server.Client().ConfigSet(t.Context(), "maxmemory", "1").Err())

	assert.Equal(t, 3, must(queue.CancelMessagesMatching(t.Context(), c, 10, message.Filter{})))

	entries := readAll(t, c, apps.AuditQuery{})
	require.Equal(t, []string{"all"}, targets(entries))
	assert.Equal(t, "3 affected", entries[0].Notes())
}

func TestWhileTheLogCannotBeWrittenSecretsAreWithheldAndEntriesWait(t *testing.T) {
	server, f := ownStore(t)
	ctx, c, stream := t.Context(), fixture.Caller(f.App), f.Store().Server().Key("audit")
	id, before := f.Add(), must(f.Keys(ctx))
	require.NoError(t, server.Client().Set(ctx, stream, "not a stream", 0).Err())

	revealed, err := apps.RevealKeys(ctx, c)
	require.Error(t, err)
	assert.Zero(t, revealed)
	_, err = apps.RotateKeys(ctx, c)
	require.Error(t, err)
	assert.Equal(t, before, must(f.Keys(ctx)))
	require.NoError(t, queue.CancelMessage(ctx, c, id))
	c.Audit(ctx, "queue.delete", "perhaps", new(context.DeadlineExceeded))
	c.Audit(ctx, "queue.delete", "refused", new(apps.Errorf(apps.Invalid, "no")))

	require.NoError(t, server.Client().Del(ctx, stream).Err())
	var entries []apps.AuditEntry
	for deadline := time.Now().Add(time.Minute); len(entries) < 2 && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		entries = readAll(t, c, apps.AuditQuery{})
	}
	require.Equal(t, []string{"perhaps", id}, targets(entries))
	assert.Equal(t, []bool{true, false}, []bool{entries[0].Unconfirmed, entries[1].Unconfirmed})
}

func TestALaterAppHasAnAllowanceOfItsOwn(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	c := fixture.Caller(f.App)
	c.Token.App = f.Name() // whose allowance is spent
	for range apps.AuditAllowance {
		record(t, c, "queue.put", "old")
	}
	f.Store().Audit(t.Context(), f.Store().CommandCaller(), f.Name(), apps.AuditAppDelete, "deleted", new(error))

	for range 2 * apps.AuditFirsts {
		record(t, c, "queue.delete", "new")
	}

	assert.Len(t, readAll(t, f.Store().CommandCaller(), apps.AuditQuery{App: f.Name(), Actions: []string{"queue.delete"}}), 2*apps.AuditFirsts)
}

func TestAnEntryMustHaveAKnownAction(t *testing.T) {
	t.Parallel()
	c := fixture.Caller(fixture.New(t).App)
	for _, action := range []string{"schedule.deleted", "schedule"} {
		assert.Panics(t, func() { record(t, c, action, "report") }, action)
	}
}
