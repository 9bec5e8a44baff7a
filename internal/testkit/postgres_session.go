package testkit

import (
	"context"
	"strconv"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"
)

// PostgresSession is a test's own connection to a database.
type PostgresSession struct {
	t    testing.TB
	conn *pgconn.PgConn
}

// ConnectPostgres opens a session that lasts as long as the test.
func ConnectPostgres(t testing.TB, url string) *PostgresSession {
	t.Helper()
	conn, err := pgconn.Connect(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) }) // the server may be gone
	return &PostgresSession{t, conn}
}

// Exec runs statements.
func (s *PostgresSession) Exec(statements string) {
	s.t.Helper()
	require.NoError(s.t, s.conn.Exec(s.t.Context(), statements).Close())
}

// Number runs a query whose result is one integer.
func (s *PostgresSession) Number(query string) int {
	s.t.Helper()
	results, err := s.conn.Exec(s.t.Context(), query).ReadAll()
	require.NoError(s.t, err)
	number, err := strconv.Atoi(string(results[0].Rows[0][0]))
	require.NoError(s.t, err)
	return number
}
