package periodic

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/admin"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/backup"
	"github.com/duepost/duepost/internal/backup/location"
	"github.com/duepost/duepost/internal/cron"
	"github.com/duepost/duepost/internal/subjects"
	"github.com/duepost/duepost/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

var quiet = slog.New(slog.DiscardHandler)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func openStore(t *testing.T, hasDatabase bool) *apps.Store {
	options := apps.Options{URL: testkit.StartRedis(t).URL(), Apps: map[string]apps.Keys{"shop": {}}, Log: quiet}
	if hasDatabase {
		options.Database.URL = testkit.DatabaseOf(t, options.URL)
	}
	store := must(subjects.Open(t.Context(), options))
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	must(admin.Open(t.Context(), store, admin.Options{Seeds: options.Apps, Log: quiet}))
	return store
}

func newRunner(store *apps.Store, place location.Location) *Runner {
	return New(Options{
		Store: store, Location: place, Cron: must(cron.Parse("@daily")), Keep: 2, Log: quiet,
		WithEveryApp: func(_ context.Context, work func(*apps.Store) error) error { return work(store) },
	})
}

// afterDowntime runs a round as a node does that comes back two days after the last backup.
func afterDowntime(t *testing.T, r *Runner) backup.Status {
	status := must(backup.ReadStatus(t.Context(), r.Store))
	status.LastGood, status.FailedAt = time.Now().Add(-48*time.Hour), time.Time{}
	require.NoError(t, status.Save(t.Context(), r.Store))
	must(r.round(t.Context()))
	return must(backup.ReadStatus(t.Context(), r.Store))
}

func TestNodesMakeOneBackupAndRemoveOnlyTheirOwnFiles(t *testing.T) {
	t.Parallel()
	store, dir := openStore(t, true), t.TempDir()
	place := location.Folder(dir)
	others := []string{"duepost-mine.gz", "notes.partial", "duepost-20200101T000000.000Z.gz.copy"}
	for _, name := range append(others, "duepost-20200101T000000.000Z.gz.partial") {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}

	var nodes sync.WaitGroup
	for range 4 {
		r := newRunner(store, place)
		nodes.Go(func() { _, _ = r.round(t.Context()) }) // all but one find it locked or done
	}
	nodes.Wait()
	r := newRunner(store, place)
	assert.Positive(t, must(r.round(t.Context())), "the next is not due")
	first := must(place.List(t.Context()))
	require.Len(t, first, 1)

	for range 2 {
		require.Empty(t, afterDowntime(t, r).Failure)
	}
	kept := must(place.List(t.Context()))
	require.Len(t, kept, 2)
	assert.NotContains(t, kept, first[0])
	var left []string
	for _, entry := range must(os.ReadDir(dir)) {
		left = append(left, entry.Name())
	}
	assert.ElementsMatch(t, append(kept, others...), left)
}

// faulty stores what spoil makes of a backup.
type faulty struct {
	location.Location
	spoil func([]byte) ([]byte, error)
}

func (f faulty) Put(ctx context.Context, name string, content io.Reader) error {
	spoilt, err := f.spoil(must(io.ReadAll(content)))
	if err != nil {
		return err
	}
	return f.Location.Put(ctx, name, bytes.NewReader(spoilt))
}

func TestABadBackupRemovesNoGoodOneAndIsRetried(t *testing.T) {
	t.Parallel()
	store := openStore(t, true)
	for _, recipients := range [][]age.Recipient{nil, {must(age.GenerateX25519Identity()).Recipient()}} {
		for fault, spoil := range map[string]func([]byte) ([]byte, error){
			"cut short": func(b []byte) ([]byte, error) { return b[:len(b)-1], nil },
			"changed":   func(b []byte) ([]byte, error) { b[4] ^= 1; return b, nil }, // where gzip has no checksum
			"refused":   func([]byte) ([]byte, error) { return nil, errors.New("no space") },
		} {
			place := location.Folder(t.TempDir())
			r := newRunner(store, place)
			r.Keep, r.Recipients = 1, recipients
			must(r.round(t.Context()))
			good := must(place.List(t.Context()))
			require.Len(t, good, 1)

			r.Location = faulty{place, spoil}
			status := afterDowntime(t, r)
			assert.NotEmpty(t, status.Failure, fault)
			assert.Equal(t, good, must(place.List(t.Context())), fault)
			assert.Equal(t, firstRetry, nextAttempt(status).Sub(status.FailedAt))

			r.Location = place
			assert.Empty(t, afterDowntime(t, r).Failure)
			assert.NotContains(t, must(place.List(t.Context())), good[0])
		}
	}
}

func TestAnEmptyStoreDoesNotHideTheBackupsOfALostOne(t *testing.T) {
	t.Parallel()
	place := location.Folder(t.TempDir())
	must(newRunner(openStore(t, true), place).round(t.Context()))

	r := newRunner(openStore(t, true), place)
	must(r.round(t.Context()))

	assert.Equal(t, errLostStore.Error(), must(backup.ReadStatus(t.Context(), r.Store)).Failure)
	assert.Len(t, must(place.List(t.Context())), 1)
}

func TestTheAuditLogIsRestoredOnceAndHidesEarlierApps(t *testing.T) {
	t.Parallel()
	ctx, old := t.Context(), openStore(t, true)
	record := func(store *apps.Store, action string) {
		store.Audit(ctx, store.CommandCaller(), "shop", action, "it", new(error))
	}
	targets := func(caller *apps.Caller, action string) int {
		return len(must(apps.ReadAudit(ctx, caller, apps.AuditQuery{Actions: []string{action}, Count: apps.MaxAuditPage})).Entries)
	}
	for range 600 {
		record(old, "queue.put")
	}
	if old.Database() != nil {
		must(old.MoveAudit(ctx)) // some, so that both places hold entries
	}
	record(old, apps.AuditAppDelete)
	time.Sleep(2 * time.Millisecond)
	record(old, "schedule.put")
	var file bytes.Buffer
	require.NoError(t, backup.Write(ctx, &file, old, io.Discard))
	archive := must(backup.Verify(ctx, bytes.NewReader(file.Bytes()), io.Discard))
	require.Equal(t, 602, archive.AuditEntries)

	for _, target := range []struct{ hasDatabase, hasEntry bool }{{true, true}, {false, false}, {false, true}} {
		store := openStore(t, target.hasDatabase)
		if target.hasEntry {
			record(store, "keys.rotate")
		}
		for range 2 {
			must(archive.Restore(ctx, store, []string{"shop"}, true, io.Discard))
		}
		shop := &apps.Caller{App: store.App("shop"), Token: &auth.Token{Scopes: auth.Manage}}
		assert.Equal(t, 600, targets(store.CommandCaller(), "queue.put"), target)
		assert.Zero(t, targets(shop, "queue.put"), target)
		assert.Equal(t, 1, targets(shop, "schedule.put"), target)
	}
}
