package config_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheDefaultDatabaseFollowsTheStore(t *testing.T) {
	t.Parallel()
	for file, want := range map[string]string{
		"DATA_DIR=/var/lib/duepost":                "sqlite:/var/lib/duepost/duepost.db",
		"REDIS_URL=redis://store":                  "",
		"DATABASE_URL= None \r\n":                  "",
		"DATABASE_URL=SQLite:///data/a.db":         "sqlite:/data/a.db",
		"DATABASE_URL=postgresql://u:p@db/duepost": "postgres://u:p@db/duepost",
	} {
		assert.Equal(t, want, mustLoad(t, nil, file).Database(), file)
	}
}

func TestABadDatabaseURLIsRefusedWithoutItsPassword(t *testing.T) {
	t.Parallel()
	for _, url := range []string{"mysql://u:hunter2@db", "postgres://u:hunter2%zz@db", "postgres:hunter2", "sqlite:", "sqlite::memory:", "sqlite:a.db?mode=ro", "duepost.db"} {
		_, err := load(t, environ{"DATABASE_URL": url}, "")
		require.ErrorContains(t, err, "DATABASE_URL: must", url)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
