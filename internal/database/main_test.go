package database

import (
	"context"
	"fmt"
	"iter"
	"log/slog"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

var engines = map[string]func(testing.TB) string{"sqlite": testkit.SQLiteURL, "postgres": testkit.PostgresURL}

// onEachEngine runs a test with the URL of an empty database of each kind.
func onEachEngine(t *testing.T, test func(t *testing.T, url string)) {
	t.Parallel()
	for name, newURL := range engines {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newURL(t))
		})
	}
}

func open(t testing.TB, url string) *DB {
	t.Helper()
	db, err := Open(url, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() }) // the test may have killed the server
	return db
}

// put writes in pages, as callers do, so that a slow machine stays within writeTimeout.
func put(t require.TestingT, c *Collection, docs ...Document) {
	for page := range slices.Chunk(docs, 500) {
		require.NoError(t, c.Update(context.Background(), func(tx *Tx) error { return tx.Put(c, page...) }))
	}
}

func usage(t require.TestingT, c *Collection) Usage {
	u, err := c.Usage(context.Background())
	require.NoError(t, err)
	return u
}

func collect[T any](t require.TestingT, all iter.Seq2[T, error]) []T {
	var values []T
	for value, err := range all {
		require.NoError(t, err)
		values = append(values, value)
	}
	return values
}

// finish takes steps until none is due, and returns how many it took.
func finish(t require.TestingT, step func() (bool, error)) (steps int) {
	for more := true; more; steps++ {
		var err error
		more, err = step()
		require.NoError(t, err)
	}
	return steps
}

func countRows(t require.TestingT, db *DB, table table) (rows int) {
	require.NoError(t, db.engine.readers().QueryRow(`SELECT count(*) FROM `+string(table)).Scan(&rows))
	return rows
}

func key(i int) string { return fmt.Sprintf("%012d", i) }

// numbered returns documents of size incompressible bytes, a second apart.
func numbered(count, size int) []Document {
	random := rand.NewChaCha8([32]byte{})
	docs := make([]Document, count)
	for i := range docs {
		docs[i] = Document{
			Key: key(i), Time: time.Unix(int64(i), 0), Items: 2, Data: make([]byte, size),
			Terms: []string{"all", "id:" + key(i), fmt.Sprint("half:", i%2), fmt.Sprint("hundredth:", i%100)},
		}
		_, _ = random.Read(docs[i].Data) // never fails
	}
	return docs
}

func nothing(*Tx) error { return nil }
