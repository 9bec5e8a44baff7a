package database

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/duepost/duepost/internal/testkit"
)

func TestSQLiteIsDurableAndPrivate(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "new dir #1 100%", "duepost.db")
	db := open(t, "sqlite://"+path)
	put(t, db.Collection("app", "c"), numbered(1, 1)...)
	for pragma, want := range map[string]string{"journal_mode": "wal", "synchronous": "2", "auto_vacuum": "2"} {
		var got string
		require.NoError(t, db.engine.writers().QueryRow("PRAGMA "+pragma).Scan(&got))
		require.Equal(t, want, got, pragma)
	}
	for _, name := range []string{filepath.Dir(path), path, path + "-wal", path + "-shm", path + "-lock"} {
		info, err := os.Stat(name)
		require.NoError(t, err)
		require.Zero(t, info.Mode().Perm()&0o077, name)
	}
}

func TestSQLiteSaysWhenItIsFull(t *testing.T) {
	t.Parallel()
	db := open(t, testkit.SQLiteURL(t))
	c := db.Collection("app", "c")
	put(t, c, numbered(1, 10)...)
	_, err := db.engine.writers().Exec(`PRAGMA max_page_count = 50`)
	require.NoError(t, err)
	require.ErrorIs(t, c.Write(t.Context(), "", "1", func(tx *Tx) error { return tx.Put(c, numbered(9, 1<<16)...) }), ErrFull)
	require.NoError(t, c.Write(t.Context(), "", "1", nothing))
	require.EqualValues(t, 1, usage(t, c).Documents)
}

func TestACommandReadsSQLiteWhileAServerWrites(t *testing.T) {
	t.Parallel()
	url := testkit.SQLiteURL(t)
	c := open(t, url).Collection("app", "c")
	put(t, c, numbered(1, 1)...)
	require.NoError(t, c.Update(t.Context(), func(tx *Tx) error {
		err := tx.Delete(c, key(0))
		require.EqualValues(t, 1, usage(t, open(t, url).Collection("app", "c")).Documents)
		return err
	}))
}

func TestSQLiteBoundsItsLogAndGivesDiskBack(t *testing.T) {
	t.Parallel()
	url := testkit.SQLiteURL(t)
	db := open(t, url)
	c, docs := db.Collection("app", "c"), numbered(40, 1<<20)
	put(t, c, docs[0])

	// A reader that stays keeps SQLite from starting the log over.
	reader, err := open(t, url).engine.readers().Query(`SELECT key FROM terms`)
	require.NoError(t, err)
	defer reader.Close()
	require.True(t, reader.Next())
	put(t, c, docs[1:39]...)
	require.NoError(t, reader.Err())
	require.NoError(t, reader.Close())
	put(t, c, docs[39])
	log, err := os.Stat(strings.TrimPrefix(url, "sqlite:") + "-wal")
	require.NoError(t, err)
	require.LessOrEqual(t, log.Size(), int64(walLimit))

	finish(t, func() (bool, error) { return c.Expire(t.Context(), docs[39].Time, 0) })
	require.Greater(t, finish(t, func() (bool, error) { return db.Reclaim(t.Context()) }), 1)
	size, err := db.Size(t.Context())
	require.NoError(t, err)
	require.Less(t, size, int64(1<<20+100<<10))
	require.Equal(t, docs[39].Data, collect(t, c.Find(t.Context(), Search{}))[0].Data)
}

func TestScrubLeavesNothingInSQLitesFiles(t *testing.T) {
	t.Parallel()
	url, random := testkit.SQLiteURL(t), rand.New(rand.NewPCG(1, 1))
	db := open(t, url)
	c, kept := db.Collection("app", "c"), model{}
	docs := numbered(3000, 9000)
	var erased []Document
	for i := range docs {
		doc := &docs[i]
		doc.Data = doc.Data[:100+random.IntN(300)+i%9/8*8000]
		mark := "-kept"
		if i%2 == 0 {
			mark, erased = "-secret", append(erased, *doc)
			copy(doc.Data[len(doc.Data)-20:], mark)
		} else {
			kept[doc.Key] = *doc
		}
		for range 5 {
			doc.Terms = append(doc.Terms, fmt.Sprint(random.IntN(1000), mark, strings.Repeat("x", random.IntN(50))))
		}
	}
	// Writing out of order makes SQLite move rows between pages.
	random.Shuffle(len(docs), func(i, j int) { docs[i], docs[j] = docs[j], docs[i] })
	for batch := range slices.Chunk(docs, 100) {
		put(t, c, batch...)
	}
	traces := func() (found int) {
		for _, suffix := range []string{"", "-wal"} {
			file, err := os.ReadFile(strings.TrimPrefix(url, "sqlite:") + suffix)
			require.NoError(t, err)
			found += bytes.Count(file, []byte("-secret"))
		}
		return found
	}
	require.NoError(t, c.Update(t.Context(), func(tx *Tx) (err error) {
		for i := 0; i < len(erased) && err == nil; i += 2 {
			kept[erased[i].Key] = Document{Key: erased[i].Key, Time: time.Unix(0, 0), Data: []byte("erased")}
			if err = tx.Put(c, kept[erased[i].Key]); err == nil && i+1 < len(erased) {
				err = tx.Delete(c, erased[i+1].Key)
			}
		}
		return err
	}))
	_, err := db.engine.(*sqliteFile).checkpoint(t.Context(), time.Minute)
	require.NoError(t, err)
	require.Positive(t, traces(), "secure_delete alone leaves some")

	// A command scrubs while a server writes.
	ctx, stop := context.WithCancel(t.Context())
	var server errgroup.Group
	server.Go(func() (err error) {
		other := db.Collection("app", "other")
		for i := 0; err == nil && ctx.Err() == nil && i < 50; i++ {
			err = other.Update(t.Context(), func(tx *Tx) error { return tx.Put(other, Document{Key: key(i), Terms: []string{fmt.Sprint(i)}}) })
		}
		return err
	})
	err = open(t, url).Scrub(t.Context())
	stop()
	require.NoError(t, server.Wait())
	require.NoError(t, err)

	var integrity string
	require.NoError(t, db.engine.readers().QueryRow(`PRAGMA integrity_check`).Scan(&integrity))
	require.Equal(t, "ok", integrity)
	kept.requireDocuments(t, kept.find(Search{}), collect(t, c.Find(t.Context(), Search{})))
	require.Zero(t, traces())
}

func TestACheckpointWaitsForThatOfAnotherProcess(t *testing.T) {
	t.Parallel()
	url := testkit.SQLiteURL(t)
	first, second := open(t, url), open(t, url)
	put(t, first.Collection("app", "c"), numbered(1, 1)...)

	// A slow reader holds up whichever begins first, so that the other meets it.
	reader, err := first.engine.readers().Query(`SELECT key FROM terms`)
	require.NoError(t, err)
	defer reader.Close()
	require.True(t, reader.Next())
	time.AfterFunc(200*time.Millisecond, func() { reader.Close() })

	var processes sync.WaitGroup
	for _, db := range []*DB{first, second} {
		processes.Go(func() {
			done, err := db.engine.(*sqliteFile).checkpoint(t.Context(), time.Minute)
			assert.NoError(t, err)
			assert.True(t, done)
		})
	}
	processes.Wait()
	require.NoError(t, reader.Err())
}
