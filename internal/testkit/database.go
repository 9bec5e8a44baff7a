package testkit

import (
	"os"
	"path/filepath"
	"testing"
)

// DatabaseURL returns the URL of an empty database that lasts as long as the
// test. DUEPOST_TEST_DATABASE chooses it: sqlite, the default, postgres, or
// none, for which the URL is "".
func DatabaseURL(t testing.TB) string {
	t.Helper()
	switch engine := os.Getenv("DUEPOST_TEST_DATABASE"); engine {
	case "", "sqlite":
		return SQLiteURL(t)
	case "postgres":
		return PostgresURL(t)
	case "none":
		return ""
	default:
		t.Fatalf("DUEPOST_TEST_DATABASE is %q: expected sqlite, postgres or none", engine)
		return ""
	}
}

// SQLiteURL returns the URL of a SQLite file that does not exist yet.
func SQLiteURL(t testing.TB) string {
	return "sqlite:" + filepath.Join(t.TempDir(), "duepost.db")
}
