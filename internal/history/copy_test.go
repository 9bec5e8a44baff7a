package history_test

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/blocks"
	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/limits"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/fixture"
)

// withDatabase returns an app that has a database even where the suite runs with none.
func withDatabase(t testing.TB) *fixture.Fixture {
	url := testkit.DatabaseURL(t)
	if url == "" {
		url = testkit.SQLiteURL(t)
	}
	return fixture.NewWithDatabase(t, url)
}

func trimCopied(f *fixture.Fixture) {
	for must(history.Trim(f.T.Context(), f.App, message.MaxDelay, math.MaxInt64)) {
		continue
	}
}

func copyAll(f *fixture.Fixture) {
	for more := true; more; {
		var err error
		_, more, err = history.Copy(f.T.Context(), f.App)
		require.NoError(f.T, err)
	}
	trimCopied(f)
}

func tailLength(f *fixture.Fixture) int64 {
	return must(f.Redis().XLen(f.T.Context(), f.Key("history")).Result())
}

// logOf returns every event as "id state", oldest first.
func logOf(f *fixture.Fixture, query queue.Query) (lines []string) {
	for query.Count, query.Order = 50, queue.OldestFirst; ; {
		page := must(history.Events(f.T.Context(), f.App, query))
		for _, event := range page.Items {
			lines = append(lines, event.Message.ID+" "+string(event.State))
		}
		if query.Cursor = page.Cursor; page.Cursor == "" {
			return lines
		}
	}
}

func deliveries(ids ...string) (lines []string) {
	for _, id := range ids {
		lines = append(lines, id+" CREATED", id+" ACTIVE", id+" DELIVERED")
	}
	return lines
}

func deliver(f *fixture.Fixture, changes ...func(*message.Draft)) string {
	id := f.Add(changes...)
	f.DeliverAll()
	return id
}

func TestCopiersThatRaceWithEachOtherAndWithReadersCopyEachEventOnce(t *testing.T) {
	t.Parallel()
	f := withDatabase(t)
	ctx, stop := context.WithCancel(t.Context())
	var copiers sync.WaitGroup
	defer copiers.Wait()
	defer stop()
	for range 3 {
		copiers.Go(func() {
			for ctx.Err() == nil {
				assert.NoError(t, limits.Break(t.Context(), f.App, "history-copy")) // as if its holder had frozen
				_, _, err := history.Copy(t.Context(), f.App)
				assert.NoError(t, err)
				trimCopied(f)
			}
		})
	}
	var ids []string
	for range 15 {
		ids = append(ids, deliver(f))
		require.Equal(t, deliveries(ids...), logOf(f, queue.Query{}))
		require.Len(t, searchAll(f, queue.Query{}), len(ids))
	}
	stop()
	copiers.Wait()
	copyAll(f)
	assert.Equal(t, deliveries(ids...), logOf(f, queue.Query{}))
	assert.Zero(t, tailLength(f))
	assert.Empty(t, must(queue.GetHeld(t.Context(), f.App, ids...)))
}

func TestAReadyMessageThatIsLostIsToldFromACancelledOneAfterACopy(t *testing.T) {
	t.Parallel()
	f := withDatabase(t)
	must(queue.Cancel(t.Context(), f.App, f.Add()))
	copyAll(f)
	require.Empty(t, f.ClaimAll())

	must(queue.NextMillisecond(t.Context(), f.App))
	lost := f.Add()
	copyAll(f)
	must(f.Redis().HDel(t.Context(), f.Key("records"), lost).Result())

	require.Empty(t, f.ClaimAll())
	assert.Equal(t, message.Dead, f.Phase(lost))
	assert.EqualValues(t, 1, f.Backlog().DeadLetters)
}

func TestMessagesThatShareATermAreToldApart(t *testing.T) {
	t.Parallel()
	f, ctx := withDatabase(t), t.Context()
	ids := f.AddMany(100, func(d *message.Draft) { d.Body = bytes.Repeat([]byte("x"), 4000) }) // for several blocks
	f.DeliverAll()
	copyAll(f)
	erased := ids[50]
	require.NoError(t, history.EraseCopied(ctx, f.App, []string{erased}, func(item *blocks.Item) { item.Message.Body = nil }))
	for _, id := range ids {
		items := must(blocks.About(ctx, f.App, []string{id}, nil))
		require.Len(t, items, 1)
		assert.Equal(t, id, items[0].Message.ID)
		assert.Equal(t, id == erased, items[0].Message.Body == nil)
	}
	assert.Equal(t, deliveries(erased), logOf(f, queue.Query{Filter: message.Filter{MessageIDs: []string{erased}}}))
}

func TestACopyThatFailsLeavesTheTailAlone(t *testing.T) {
	t.Parallel()
	f := withDatabase(t)
	id := deliver(f)
	f.Database().GrowOnlyIf(func() bool { return false })
	_, _, err := history.Copy(t.Context(), f.App)
	require.ErrorIs(t, err, database.ErrFull)
	f.Database().GrowOnlyIf(func() bool { return true })
	trimCopied(f)
	assert.EqualValues(t, 3, tailLength(f))
	copyAll(f)
	assert.Equal(t, deliveries(id), logOf(f, queue.Query{}))
}

// saveStore returns a function that takes the app's keys back to how they are, as a failover may.
func saveStore(f *fixture.Fixture) (restore func()) {
	ctx, dumps := f.T.Context(), map[string]string{}
	for _, key := range f.KeysLike("*") {
		dumps[key] = must(f.Redis().Dump(ctx, key).Result())
	}
	return func() {
		must(f.Redis().Del(ctx, f.KeysLike("*")...).Result())
		for key, dump := range dumps {
			must(f.Redis().Restore(ctx, key, 0, dump).Result())
		}
	}
}

// skipAhead makes the next entries' ids those of a clock that was ahead, and has gone back.
func skipAhead(f *fixture.Fixture, to time.Time) {
	entry := &redis.XAddArgs{Stream: f.Key("history"), ID: fmt.Sprint(to.UnixMilli(), "-0"), Values: []string{"events", "\x90", "retired", "\x90", "bytes", "0"}}
	must(f.Redis().XAdd(f.T.Context(), entry).Result())
}

func TestAStoreThatLosesItsLastWritesLosesAndRepeatsNoEvent(t *testing.T) {
	t.Parallel()
	ahead := time.Now().Add(time.Hour)
	for name, c := range map[string]struct {
		idsRepeat bool
		lost, new int
	}{
		"only the mark and the trim":     {lost: 0, new: 2},
		"new entries have earlier ids":   {lost: 2, new: 2},
		"no new entries":                 {lost: 2},
		"new entries have the same ids":  {idsRepeat: true, lost: 2, new: 2},
		"new entries pass the lost ones": {idsRepeat: true, lost: 1, new: 3},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := withDatabase(t)
			ids := []string{deliver(f)}
			if copyAll(f); c.idsRepeat {
				skipAhead(f, ahead)
			}
			ids = append(ids, deliver(f))
			restore := saveStore(f)
			if !c.idsRepeat && c.lost > 0 {
				skipAhead(f, ahead)
			}
			for copyAll(f); c.lost > 0; c.lost-- {
				ids = append(ids, deliver(f))
				copyAll(f)
			}

			restore()
			for range c.new {
				ids = append(ids, deliver(f))
			}
			copyAll(f)
			ids = append(ids, deliver(f))
			copyAll(f)
			assert.ElementsMatch(t, deliveries(ids...), logOf(f, queue.Query{}))
			assert.Zero(t, tailLength(f))
		})
	}
}

func TestDamageStopsNeitherTheCopierNorReaders(t *testing.T) {
	t.Parallel()
	f, ctx := withDatabase(t), t.Context()
	spoilt := deliver(f)
	copyAll(f)
	for doc, err := range blocks.Of(f.App).Find(ctx, database.Search{}) {
		require.NoError(t, err)
		doc.Data = doc.Data[:len(doc.Data)-3]
		require.NoError(t, blocks.Of(f.App).Update(ctx, func(tx *database.Tx) error { return tx.Put(blocks.Of(f.App), doc) }))
	}
	garbled, missing := deliver(f), deliver(f)
	must(f.Redis().HSet(ctx, f.Key("records"), garbled, "garbage").Result())
	must(f.Redis().HDel(ctx, f.Key("records"), missing).Result())
	must(f.Redis().HDel(ctx, f.Key("states"), missing).Result())
	must(f.Redis().XAdd(ctx, &redis.XAddArgs{Stream: f.Key("history"), Values: []string{"events", "garbage", "retired", "garbage", "bytes", "garbage"}}).Result())
	whole := deliver(f)

	copyAll(f)
	assert.Zero(t, tailLength(f))
	assert.Equal(t, deliveries(garbled, whole), logOf(f, queue.Query{}), "and not %s", spoilt)
	assert.NotEmpty(t, must(queue.Get(ctx, f.App, garbled)).Damage)
}

func TestARunningExportHoldsBackTheTrimButNotTheCopy(t *testing.T) {
	t.Parallel()
	f := withDatabase(t)
	lock := limits.Lock{Name: "export", Token: fmt.Sprint(must(queue.NextMillisecond(t.Context(), f.App)).UnixMilli())}
	must(limits.Share(t.Context(), f.App, lock, time.Minute))
	id := deliver(f)
	copyAll(f)
	assert.Len(t, must(blocks.About(t.Context(), f.App, []string{id}, nil)), 1)
	assert.Len(t, must(queue.GetHeld(t.Context(), f.App, id)), 1)
	assert.Equal(t, deliveries(id), logOf(f, queue.Query{}))

	must(limits.Release(t.Context(), f.App, lock))
	trimCopied(f)
	assert.Zero(t, tailLength(f))
}

func TestASearchForWaitingMessagesTurnsToTheStoreAmongManyThatHaveEnded(t *testing.T) {
	t.Parallel()
	f := withDatabase(t)
	waiting := []string{f.Add(fixture.Delayed(time.Hour))}
	copyAll(f)
	for range 4 {
		f.AddMany(1000)
		copyAll(f)
		f.DeliverAll()
		waiting = append(waiting, f.Add(fixture.Delayed(time.Hour)))
		copyAll(f)
	}
	// Had the search read as far as the oldest block, it would not have found that one there.
	oldest := must(blocks.About(t.Context(), f.App, waiting[:1], nil))[0].Steps[0].Place
	for doc, err := range blocks.Of(f.App).Find(t.Context(), blocks.Batches(oldest, oldest)) {
		require.NoError(t, err)
		items := must(blocks.Unpack(doc, nil))
		items[0].Message.URL = "https://elsewhere.test/"
		require.NoError(t, blocks.Of(f.App).Update(t.Context(), func(tx *database.Tx) error { return tx.Put(blocks.Of(f.App), blocks.Repack(doc.Key, items)) }))
	}
	slices.Reverse(waiting)
	assert.Equal(t, waiting, searchAll(f, queue.Query{Filter: message.Filter{Phases: []message.Phase{message.Waiting}, URLText: "receiver"}}))
}

func TestASearchFindsAWaitingMessageWhoseStepsWereDropped(t *testing.T) {
	t.Parallel()
	f := withDatabase(t)
	copied := f.Add(fixture.Delayed(time.Hour))
	copyAll(f)
	dropped := f.Add(fixture.Delayed(time.Hour))
	f.ForgetHistory()
	later := deliver(f)
	copyAll(f)
	assert.Equal(t, []string{later, copied, dropped}, searchAll(f, queue.Query{}))
}

func TestATextSearchThatRunsOutOfTimeSaysHowFarItGot(t *testing.T) {
	t.Parallel()
	f := withDatabase(t)
	needle := deliver(f, fixture.WithBody([]byte("a Needle")))
	for range 5 {
		copyAll(f)
		deliver(f)
	}
	query := queue.Query{Filter: message.Filter{BodyText: "needle"}, Count: 10, Deadline: time.Unix(1, 0)}
	first := must(history.Events(t.Context(), f.App, query))
	assert.Empty(t, first.Items)
	assert.WithinRange(t, queue.CursorTime(first.Cursor), must(queue.Get(t.Context(), f.App, needle)).CreatedAt, must(f.Now(t.Context())))
	assert.Equal(t, deliveries(needle), logOf(f, query))
	assert.Equal(t, []string{needle}, searchAll(f, query))
}

func TestWithTheDatabaseDownOnlyReadsThatNeedItFail(t *testing.T) {
	t.Parallel()
	f, ctx := withDatabase(t), t.Context()
	old := deliver(f)
	copyAll(f)
	require.NoError(t, f.Database().Close())
	recent := deliver(f)

	assert.Len(t, must(history.Timeline(ctx, f.App, recent)), 3)
	assert.Len(t, must(history.Events(ctx, f.App, queue.Query{Count: 2})).Items, 2)
	_, err := history.Events(ctx, f.App, queue.Query{Count: 10})
	assert.ErrorIs(t, err, database.ErrUnavailable)
	_, err = queue.Get(ctx, f.App, old)
	assert.ErrorIs(t, err, database.ErrUnavailable)
}

func TestAnImportPassesOverAMessageThatOnlyTheDatabaseKnows(t *testing.T) {
	t.Parallel()
	f, ctx := withDatabase(t), t.Context()
	m := must(queue.Get(ctx, f.App, deliver(f)))
	copyAll(f)
	importer := queue.Importer{App: f.App}
	for _, id := range []string{m.ID, "msg_other"} {
		require.NoError(t, importer.Add(ctx, &queue.Item{ID: id, Content: m.Content, Created: m.CreatedAt.UnixMilli(), Due: m.NotBefore.UnixMilli()}))
	}
	require.NoError(t, importer.Flush(ctx))
	assert.Equal(t, message.Delivered, f.Phase(m.ID))
	assert.Equal(t, message.Waiting, f.Phase("msg_other"))
}
