package database

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
)

func TestPostgresOutages(t *testing.T) {
	t.Parallel()
	server := testkit.StartPostgres(t)
	c := open(t, server.URL()).Collection("app", "c")
	recovers := func() {
		require.Eventually(t, func() bool {
			docs, err := c.Get(t.Context(), key(0))
			return err == nil && len(docs) == 1 && c.Update(t.Context(), nothing) == nil
		}, time.Minute, 20*time.Millisecond)
	}
	put(t, c, numbered(1, 10)...)

	server.Kill()
	require.ErrorIs(t, c.Update(t.Context(), nothing), ErrUnavailable)
	server.Start()
	recovers()

	server.Freeze()
	_, err := c.Usage(t.Context())
	require.ErrorIs(t, err, ErrUnavailable)
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, c.Update(ctx, nothing), ErrUnavailable)
	server.Thaw()
	recovers()
}

func TestAFrozenWriterLosesItsLockOnPostgres(t *testing.T) {
	t.Parallel()
	url := testkit.PostgresURL(t)
	frozen, other := open(t, url).Collection("app", "c"), open(t, url).Collection("app", "c")
	err := frozen.Write(t.Context(), "", "frozen", func(tx *Tx) error {
		require.NoError(t, tx.Put(frozen, Document{Key: "a"}))
		require.NoError(t, other.Write(t.Context(), "", "other", nothing))
		return nil
	})
	require.ErrorIs(t, err, ErrUnavailable)
	require.Equal(t, Usage{App: "app", Name: "c", Position: "other"}, usage(t, other))
}

func TestPostgresSaysWhenItIsFull(t *testing.T) {
	t.Parallel()
	db := open(t, testkit.PostgresURL(t))
	c := db.Collection("app", "c")
	put(t, c, numbered(1, 1)...)
	_, err := db.engine.writers().Exec(`
		CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
		CREATE TRIGGER fail BEFORE INSERT ON documents EXECUTE FUNCTION fail()`)
	require.NoError(t, err)
	require.ErrorIs(t, c.Update(t.Context(), func(tx *Tx) error { return tx.Put(c, Document{Key: "a"}) }), ErrFull)
}
