package apps_test

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/subjects"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/fixture"
)

var quiet = slog.New(slog.DiscardHandler)

// site is a store of a test's own, on which it starts nodes.
type site struct {
	*testkit.Redis
	t *testing.T
}

func newSite(t *testing.T) site {
	t.Parallel()
	return site{testkit.StartRedis(t), t}
}

func (s site) try(options apps.DatabaseOptions, names ...string) (*apps.Store, error) {
	seeds := map[string]apps.Keys{}
	for _, name := range names {
		seeds[name] = apps.Keys{}
	}
	store, err := subjects.Open(s.t.Context(), apps.Options{URL: s.URL(), Database: options, Apps: seeds, Log: quiet})
	if err == nil {
		s.t.Cleanup(func() { _ = store.Close() }) // the test may have closed it
	}
	return store, err
}

func (s site) start(url string) *apps.Store {
	s.t.Helper()
	store, err := s.try(apps.DatabaseOptions{URL: url}, "shop")
	require.NoError(s.t, err)
	return store
}

func (s site) refuses(url string, causes ...string) {
	s.t.Helper()
	before := s.changes()
	_, err := s.try(apps.DatabaseOptions{URL: url}, "shop")
	for _, cause := range causes {
		assert.ErrorContains(s.t, err, cause)
	}
	assert.Equal(s.t, before, s.changes(), "a node that refused to start wrote to the store")
}

func (s site) changes() string {
	return s.Client().InfoMap(s.t.Context()).Item("Persistence", "rdb_changes_since_last_save")
}

func (s site) format(app string) string {
	return s.Client().HGet(s.t.Context(), "duepost:{"+app+"}:meta", "format").Val()
}

func (s site) awaitSubscribers(app string, count int64) {
	channel := "duepost:{" + app + "}:notices"
	eventually(s.t, func() bool { return s.Client().PubSubNumSub(s.t.Context(), channel).Val()[channel] == count })
}

func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	require.Eventually(t, holds, time.Minute, 10*time.Millisecond)
}

func openDatabase(t *testing.T, url string) *database.DB {
	db := must(database.Open(url, quiet))
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db
}

func writeNote(ctx context.Context, app *apps.App, key string) error {
	notes := app.Collection("notes")
	return notes.Update(ctx, func(tx *database.Tx) error { return tx.Put(notes, database.Document{Key: key, Data: []byte(key)}) })
}

func countNotes(t *testing.T, app *apps.App) int64 {
	return must(app.Collection("notes").Usage(t.Context())).Documents
}

func TestANodeWithAnotherDatabaseOrNoneIsRefused(t *testing.T) {
	s, own := newSite(t), testkit.SQLiteURL(t)
	s.start(own)
	other := testkit.SQLiteURL(t)

	s.refuses("", own, "set up with none", "duepost database reset")
	s.refuses(other, own, "there is no file", "duepost database move")
	assert.NoFileExists(t, strings.TrimPrefix(other, "sqlite:"))
	must(openDatabase(t, other).Identity(t.Context()))
	s.refuses(other, own, "is not that database")
	s.start(own)
}

func TestADeletedFileIsNoticedAndNotMadeAnew(t *testing.T) {
	s, url := newSite(t), testkit.SQLiteURL(t)
	path, app := strings.TrimPrefix(url, "sqlite:"), s.start(url).App("shop")

	require.NoError(t, os.Remove(path))

	eventually(t, func() bool { return writeNote(t.Context(), app, "a") != nil })
	assert.ErrorIs(t, writeNote(t.Context(), app, "a"), database.ErrUnavailable)
	s.refuses(url, "there is no file")
	assert.NoFileExists(t, path)
}

func TestAnUnreachableDatabaseIsCheckedOnFirstContact(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	server := testkit.StartPostgres(t)
	require.NoError(t, writeNote(ctx, site{testkit.StartRedis(t), t}.start(server.URL()).App("shop"), "of the other store"))
	server.Kill()

	app := s.start(server.URL()).App("shop")
	(&fixture.Fixture{App: app, T: t}).Add()
	require.ErrorIs(t, writeNote(ctx, app, "a"), database.ErrUnavailable)
	server.Start()

	_, err := app.Collection("notes").Get(ctx, "of the other store")
	require.ErrorIs(t, err, database.ErrUnavailable)
	require.ErrorContains(t, err, "belongs to another store")
	require.ErrorContains(t, writeNote(ctx, app, "a"), "belongs to another store")
	// Nothing was bound, so a corrected setting is all that it takes.
	require.NoError(t, writeNote(ctx, s.start(testkit.SQLiteURL(t)).App("shop"), "a"))
}

func TestASecondStoreGetsADatabaseOnlyByAdoptingIt(t *testing.T) {
	first, url, ctx := newSite(t), testkit.SQLiteURL(t), t.Context()
	addAs := func(store *apps.Store, incarnation string) *apps.App {
		store.SetStanding("blog", apps.Standing{Incarnation: incarnation})
		require.NoError(t, store.Add(ctx, map[string]apps.Keys{"blog": {}}))
		return store.App("blog")
	}
	old := addAs(first.start(url), "one")
	require.NoError(t, writeNote(ctx, old, "a"))
	second := site{testkit.StartRedis(t), t}
	second.refuses(url, "belongs to another store", "duepost database adopt")

	alone := must(second.try(apps.DatabaseOptions{Unchecked: true}))
	require.NoError(t, alone.AdoptDatabase(ctx, openDatabase(t, url), func() error { return nil }))

	require.ErrorIs(t, writeNote(ctx, old, "b"), database.ErrUnavailable)
	store := second.start(url)
	assert.EqualValues(t, 1, countNotes(t, addAs(store, "two")), "an imported app has a new incarnation")
	store.Remove(ctx, "blog")
	eraseAll(t, store.Remains("blog", "two"))
	assert.Zero(t, countNotes(t, addAs(store, "three")), "a later app of the name")
}

func TestAFlushedStoreGoesOnWithItsDatabase(t *testing.T) {
	s, url, ctx := newSite(t), testkit.SQLiteURL(t), t.Context()
	running := s.start(url)
	require.NoError(t, writeNote(ctx, running.App("shop"), "a"))

	require.NoError(t, s.Client().FlushAll(ctx).Err())
	(&fixture.Fixture{App: running.App("shop"), T: t}).Add()

	assert.Equal(t, "2", s.format("shop"))
	restarted := s.start(url)
	assert.EqualValues(t, 1, countNotes(t, restarted.App("shop")))

	require.NoError(t, errors.Join(running.Close(), restarted.Close(), s.Client().FlushAll(ctx).Err()))
	beside := must(s.try(apps.DatabaseOptions{URL: url, IsPrivate: true}, "shop"))
	assert.EqualValues(t, 1, countNotes(t, beside.App("shop")))
}

func TestAttachingRaisesTheFormatOfEveryApp(t *testing.T) {
	s, url := newSite(t), testkit.SQLiteURL(t)
	require.NoError(t, must(s.try(apps.DatabaseOptions{}, "shop", "unserved")).Close())
	s.awaitSubscribers("shop", 0)

	command := must(s.try(apps.DatabaseOptions{URL: url, KeepFormat: true}, "shop"))
	assert.Nil(t, command.Database())
	assert.Nil(t, command.App("shop").Collection("notes"))
	assert.Equal(t, "1", s.format("shop"))
	require.NoError(t, command.Close())
	s.awaitSubscribers("shop", 0)

	require.NoError(t, s.start(url).Add(t.Context(), map[string]apps.Keys{"later": {}}))
	assert.Equal(t, []string{"2", "2", "2"}, []string{s.format("shop"), s.format("unserved"), s.format("later")})
}

func TestANodeWithoutADatabaseIsFoundBeforeAnythingChanges(t *testing.T) {
	s, url, ctx := newSite(t), testkit.SQLiteURL(t), t.Context()
	_, rules, _ := strings.Cut(string(must(os.ReadFile("../../deploy/start-valkey.sh"))), ">$REDISCLI_AUTH ")
	rules, _, _ = strings.Cut(rules, "\n")
	// All that a node of the first release does to the store as it starts.
	require.NoError(t, s.Client().HSet(ctx, "duepost:{old}:meta", "format", 1).Err())
	released := s.Client().Subscribe(ctx, "duepost:{old}:notices")
	require.NoError(t, s.Client().ACLSetUser(ctx, "default", append([]string{"nocommands"}, strings.Fields(rules)...)...).Err())
	s.awaitSubscribers("old", 1)

	s.refuses(url, "serving the app old", "DATABASE_URL=none")
	assert.NoFileExists(t, strings.TrimPrefix(url, "sqlite:"))

	beside := s.start("")
	require.NoError(t, released.Close())
	s.awaitSubscribers("old", 0)
	s.awaitSubscribers("shop", 1)
	s.refuses(url, "serving the app shop")

	// One that is cut off at that moment goes unnoticed, and can then change nothing.
	unnoticed := beside.App("shop")
	beside.Remove(ctx, "shop")
	s.awaitSubscribers("shop", 0)
	s.start(url)
	_, err := queue.Publish(ctx, unnoticed, fixture.Draft())
	assert.ErrorContains(t, err, "NEWER")
}

func TestAMoveKeepsEveryWriteOfARunningNode(t *testing.T) {
	s, from, to, ctx := newSite(t), testkit.SQLiteURL(t), testkit.PostgresURL(t), t.Context()
	node, command := s.start(from).App("shop"), s.start(from)
	require.NoError(t, writeNote(ctx, node, "0"))
	written := make(chan int64, 1)
	go func() {
		count := int64(1)
		for ; writeNote(ctx, node, strconv.FormatInt(count, 10)) == nil; count++ {
			time.Sleep(time.Millisecond) // which lets another connection have the file
		}
		written <- count
	}()

	require.NoError(t, command.MoveDatabase(ctx, openDatabase(t, to), nil))

	assert.Equal(t, <-written, countNotes(t, s.start(to).App("shop")))
	eventually(t, func() bool { _, err := node.Collection("notes").Usage(ctx); return err != nil })
	require.ErrorContains(t, writeNote(ctx, node, "late"), "a move has left behind")
	s.refuses(from, "postgres://", "a move has left behind")
	entries := must(apps.ReadAudit(ctx, s.start(to).CommandCaller(), apps.AuditQuery{Actions: []string{"database.move"}, Count: 10})).Entries
	assert.Len(t, entries, 1)
}

func TestAMoveThatIsCutOffChangesNothingAndCanBeRepeated(t *testing.T) {
	s, from, to, ctx := newSite(t), testkit.SQLiteURL(t), testkit.SQLiteURL(t), t.Context()
	node, command := s.start(from).App("shop"), s.start(from)
	require.NoError(t, writeNote(ctx, node, "a"))

	// The command hangs in the copy until its lease is over, and wakes to finish it.
	err := command.MoveDatabase(ctx, openDatabase(t, to), func(int64, int64) {
		require.ErrorIs(t, writeNote(ctx, node, "refused"), database.ErrUnavailable)
		assert.EqualValues(t, 1, countNotes(t, node), "reads go on")
		require.NoError(t, s.Client().Del(ctx, command.Server().Key("database-move")).Err())
	})
	require.ErrorContains(t, err, "run it again")
	s.refuses(to, "belongs to another store")
	require.NoError(t, writeNote(ctx, node, "b"))

	// This one dies there, so it is the node that opens the database again.
	require.Error(t, command.MoveDatabase(ctx, openDatabase(t, to), func(int64, int64) {
		_ = command.Close() // again at the next page
		require.NoError(t, s.Client().Del(ctx, command.Server().Key("database-move")).Err())
	}))
	eventually(t, func() bool { return writeNote(ctx, node, "c") == nil })

	require.NoError(t, s.start(from).MoveDatabase(ctx, openDatabase(t, to), nil))
	assert.EqualValues(t, 3, countNotes(t, s.start(to).App("shop")))
}

func TestAResetShutsTheLostDatabaseOut(t *testing.T) {
	s, lost, next, ctx := newSite(t), testkit.SQLiteURL(t), testkit.SQLiteURL(t), t.Context()
	node, alone := s.start(lost), must(s.try(apps.DatabaseOptions{Unchecked: true}))
	forgetNothing := func(context.Context, *apps.App) error { return nil }
	s.awaitSubscribers("shop", 1)
	_, err := alone.PlanReset(ctx, openDatabase(t, lost))
	require.ErrorContains(t, err, "nothing to reset")
	_, err = alone.PlanReset(ctx, nil)
	require.ErrorContains(t, err, "stop every node")

	require.NoError(t, must(alone.PlanReset(ctx, openDatabase(t, next))).Apply(ctx, 0, forgetNothing))

	s.refuses(lost, "is not that database")
	require.NoError(t, errors.Join(s.start(next).Close(), node.Close()))
	s.awaitSubscribers("shop", 0)

	require.NoError(t, must(alone.PlanReset(ctx, nil)).Apply(ctx, 0, forgetNothing))

	assert.Equal(t, redisx.Format, s.start("").Format())
	assert.Equal(t, "1", s.format("shop"))
}

func TestNodesThatStartTogetherAllGetTheDatabase(t *testing.T) {
	s, url := newSite(t), testkit.SQLiteURL(t)
	var starts errgroup.Group
	for range 8 {
		starts.Go(func() error {
			_, err := s.try(apps.DatabaseOptions{URL: url}, "shop")
			return err
		})
	}
	assert.NoError(t, starts.Wait())
}
