package database

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/duepost/duepost/internal/testkit"
)

func TestNodesThatStartTogetherCopyEachPositionOnce(t *testing.T) {
	onEachEngine(t, func(t *testing.T, url string) {
		const positions = 20
		var nodes errgroup.Group
		var commits atomic.Int64
		for range 5 {
			c := open(t, url).Collection("app", "c")
			nodes.Go(func() error {
				for {
					u, err := c.Usage(t.Context())
					if err != nil || u.Documents == positions {
						return err
					}
					next := strconv.FormatInt(u.Documents+1, 10)
					err = c.Write(t.Context(), u.Position, next, func(tx *Tx) error { return tx.Put(c, Document{Key: next}) })
					if err == nil {
						commits.Add(1)
					} else if !errors.Is(err, ErrMoved) {
						return err
					}
				}
			})
		}
		require.NoError(t, nodes.Wait())
		require.EqualValues(t, positions, commits.Load())
	})
}

func TestANewerSchemaIsRefused(t *testing.T) {
	onEachEngine(t, func(t *testing.T, url string) {
		db := open(t, url)
		id, err := db.ID(t.Context())
		require.NoError(t, err)
		require.Len(t, id, 32)
		_, err = db.engine.writers().Exec(`INSERT INTO duepost_migrations (version_id, is_applied) VALUES (999, true)`)
		require.NoError(t, err)

		_, err = open(t, url).ID(t.Context())
		require.ErrorIs(t, err, ErrNewerSchema)
		require.ErrorIs(t, err, ErrUnavailable)
	})
}

func TestATransactionIsWholeOrNothing(t *testing.T) {
	onEachEngine(t, func(t *testing.T, url string) {
		db := open(t, url)
		c, blobs := db.Collection("app", "c"), db.Collection("app", "blobs")
		for cause, step := range map[string]func(*Tx) error{
			"has 0 bytes":     func(tx *Tx) error { return tx.Put(c, Document{}) },
			"has 513 bytes":   func(tx *Tx) error { return tx.Put(c, Document{Key: afterAllKeys}) },
			"cannot write to": func(tx *Tx) error { return tx.Delete(db.Collection("other", "c"), "a") },
		} {
			err := c.Write(t.Context(), "", "1", func(tx *Tx) error {
				require.NoError(t, tx.Put(blobs, Document{Key: "a"}))
				require.ErrorContains(t, step(tx), cause)
				return nil
			})
			require.ErrorContains(t, err, cause)
			require.NotErrorIs(t, err, ErrUnavailable)
		}
		require.Zero(t, countRows(t, db, documentsTable))

		longest := Document{Key: afterAllKeys[1:], Terms: []string{"a"}, Data: numbered(1, 3<<20)[0].Data}
		require.NoError(t, c.Write(t.Context(), "", "1", func(tx *Tx) error {
			err := tx.Put(blobs, longest)
			require.Zero(t, usage(t, blobs).Documents, "a reader neither waits nor sees it yet")
			return err
		}))
		found := collect(t, blobs.Find(t.Context(), Search{Terms: [][]string{{"a"}}, Descending: true}))
		model{longest.Key: longest}.requireDocuments(t, []string{longest.Key}, found)
		require.ErrorIs(t, c.Write(t.Context(), "", "2", nothing), ErrMoved)
	})
}

// countingEngine counts reading queries.
type countingEngine struct {
	engine
	queries atomic.Int64
}

func (e *countingEngine) readers() *sql.DB {
	e.queries.Add(1)
	return e.engine.readers()
}

func TestSearchesCrossPagesAndSkipCommonTerms(t *testing.T) {
	onEachEngine(t, func(t *testing.T, url string) {
		db, docs, m := open(t, url), numbered(10_000, 8), model{}
		c := db.Collection("app", "c")
		put(t, c, docs...)
		for _, doc := range docs {
			m[doc.Key] = doc
		}
		counter := &countingEngine{engine: db.engine}
		db.engine = counter
		for _, descending := range []bool{false, true} {
			for _, terms := range [][][]string{nil, {{"half:0"}, {"half:1"}}, {{"all"}, {"hundredth:7", "hundredth:8"}, {"half:1"}}} {
				search := Search{Terms: terms, From: key(3), Descending: descending}
				m.requireDocuments(t, m.find(search), collect(t, c.Find(t.Context(), search)))
			}
			counter.queries.Store(0)
			rare := Search{Terms: [][]string{{"all"}, {"id:" + key(5000)}}, Descending: descending}
			require.Equal(t, []string{key(5000)}, collect(t, c.Keys(t.Context(), rare)))
			require.LessOrEqual(t, counter.queries.Load(), int64(4))
		}

		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var last error
		for _, last = range c.Find(ctx, Search{}) {
			cancel()
		}
		require.ErrorIs(t, last, context.Canceled, "a search that is cut short says so")
		for _, err := range c.Find(t.Context(), Search{}) {
			require.NoError(t, err)
			break // and leaks no goroutine
		}
	})
}

func TestExpiryKeepsTheNewestThatFit(t *testing.T) {
	onEachEngine(t, func(t *testing.T, url string) {
		db := open(t, url)
		c := db.Collection("app", "c")
		put(t, c, numbered(4000, 500)...)
		full := usage(t, c).Bytes
		require.NoError(t, db.Scrub(t.Context()))
		size, err := db.Size(t.Context())
		require.NoError(t, err)
		require.InEpsilon(t, size, full, 0.25, "the count of bytes is near the disk's")

		require.Equal(t, 3, finish(t, func() (bool, error) { return c.Expire(t.Context(), time.Time{}, full*3/8) }))
		require.InDelta(t, 1500, usage(t, c).Documents, 2)
		finish(t, func() (bool, error) { return c.Expire(t.Context(), time.Unix(3990, 0), full) })
		require.Equal(t, time.Unix(3990, 0), usage(t, c).Oldest)
		require.Equal(t, 40, countRows(t, db, termsTable))
	})
}

func TestCopyingBetweenEngines(t *testing.T) {
	onEachEngine(t, func(t *testing.T, url string) {
		ctx, source, middle, last := t.Context(), open(t, testkit.SQLiteURL(t)), open(t, url), open(t, testkit.SQLiteURL(t))
		docs := numbered(1500, 100)
		put(t, source.Collection("b", "c"), docs...)
		put(t, source.Collection("a", "c"), docs[:3]...)
		require.NoError(t, source.Collection("a", "empty").Write(ctx, "", "7-0", nothing))
		id := func(db *DB) string {
			id, err := db.ID(ctx)
			require.NoError(t, err)
			return id
		}

		interrupted, cancel := context.WithCancel(ctx)
		defer cancel()
		require.ErrorIs(t, source.CopyTo(interrupted, middle, func(int64, int64) { cancel() }), context.Canceled)
		require.ErrorContains(t, source.CopyTo(ctx, middle, func(done, _ int64) {
			if done == 1 {
				require.NoError(t, source.Collection("b", "c").Write(ctx, "", "9-0", nothing))
			}
		}), "changed while it was copied")
		require.NotEqual(t, id(source), id(middle), "an unfinished copy cannot pass for the database")
		require.ErrorContains(t, last.CopyTo(ctx, middle, nil), "is not empty")

		var progress [2]int64
		require.NoError(t, source.CopyTo(ctx, middle, func(done, total int64) { progress = [2]int64{done, total} }))
		require.Equal(t, [2]int64{1503, 1503}, progress)
		require.NoError(t, source.CopyTo(ctx, middle, nil), "a finished copy can be repeated")
		require.NoError(t, middle.CopyTo(ctx, last, nil))

		require.Equal(t, id(source), id(last))
		want, err := source.Usages(ctx)
		require.NoError(t, err)
		got, err := last.Usages(ctx)
		require.NoError(t, err)
		require.Equal(t, want, got)
		search := Search{Terms: [][]string{{"half:1"}}}
		found := collect(t, last.Collection("b", "c").Find(ctx, search))
		require.Len(t, found, 750)
		require.Equal(t, collect(t, source.Collection("b", "c").Find(ctx, search)), found)

		put(t, middle.Collection("a", "c"), docs[9])
		require.ErrorContains(t, source.CopyTo(ctx, middle, nil), "has changed since", "a copy in use is not overwritten")
	})
}

func TestNoErrorShowsAPassword(t *testing.T) {
	t.Parallel()
	addr := testkit.RefusingAddr(t)
	for _, url := range []string{
		"", "sqlite:", "sqlite::memory:", "sqlite:a.db?mode=memory", "mysql://u:hunter2@" + addr, "password=hunter2",
		"postgres:u:hunter2@" + addr, "postgres://u:hunter2%zz@" + addr, "postgres://u:hunter2/x@" + addr, "postgres://u:12/hunter2@" + addr,
		"postgres://u:12#hunter2@" + addr, "postgres://u:12?hunter2@" + addr, "postgres://u:hunter2@" + addr + "?sslmode=wrong",
		"postgres://" + addr + "?password=hunter2&connect_timeout=wrong",
	} {
		_, err := Open(url, slog.Default())
		require.Error(t, err, url)
		require.NotContains(t, err.Error(), "hunter2")
	}
	for _, url := range []string{
		" PostgreSQL://u:hunter2@" + addr + "/d\n", "postgres://" + addr + "/d?password=hunter2",
		strings.Replace(testkit.PostgresURL(t), testkit.PostgresPassword, "hunter2", 1),
	} {
		db := open(t, url)
		_, err := db.ID(t.Context())
		require.ErrorIs(t, err, ErrUnavailable)
		require.NotContains(t, err.Error()+db.String(), "hunter2")
	}
}

func TestEnginesHaveTheSameMigrations(t *testing.T) {
	names := func(engine string) (names []string) {
		files, err := migrations.ReadDir("migrations/" + engine)
		require.NoError(t, err)
		for _, file := range files {
			names = append(names, file.Name())
		}
		return names
	}
	require.Equal(t, names("sqlite"), names("postgres"))
}
