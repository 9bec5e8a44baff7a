package backup

import (
	"bytes"
	"database/sql"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/testkit"
)

// unprivilegedPostgres has a role that may not add pgvector, whether or not the server has it.
func unprivilegedPostgres(t *testing.T) string {
	url := testkit.PostgresURL(t)
	db := must(sql.Open("pgx", url))
	defer db.Close()
	must(db.ExecContext(t.Context(), `CREATE ROLE importer LOGIN PASSWORD '`+testkit.PostgresPassword+`'; GRANT ALL ON SCHEMA public TO importer`))
	return strings.Replace(url, "duepost:", "importer:", 1)
}

func TestVectorsAreRestoredOnlyWhereThereIsADatabase(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	open := func(databaseURL string) *apps.App {
		return openAppWith(t, testkit.StartRedis(t).URL(), databaseURL, "shop", apps.Keys{})
	}
	newFile := func() string { return "sqlite:" + filepath.Join(t.TempDir(), "duepost.db") }
	source, target, bare := open(newFile()), open(newFile()), open("")
	vectors := []database.Vector{{ID: "000", Values: []float32{0.1, -2}, Metadata: []byte(`{"n":12345678901234567890}`), Data: "text"}}
	for i := 1; i < 450; i++ {
		vectors = append(vectors, database.Vector{ID: fmt.Sprintf("%03d", i), Values: []float32{float32(i), 1}})
	}
	must(source.Vectors().CreateIndex(ctx, "places", 2, database.Euclidean))
	require.NoError(t, source.Vectors().Namespace("places", "many").Upsert(ctx, vectors...))
	require.NoError(t, source.Vectors().Namespace("places", "none").Upsert(ctx))
	assert.False(t, must(IsEmpty(ctx, source)))
	must(queue.Publish(ctx, source, draft("ready", 0)))
	var file bytes.Buffer
	must(Export(ctx, &file, []*apps.App{source}, io.Discard))
	archive := must(Verify(ctx, bytes.NewReader(file.Bytes()), io.Discard))

	_, err := archive.Restore(ctx, bare.Store(), []string{"shop"}, false, io.Discard)
	require.ErrorContains(t, err, "DATABASE_URL")
	assert.True(t, must(IsEmpty(ctx, bare)))

	withoutPgvector := open(unprivilegedPostgres(t))
	_, err = archive.Import(ctx, []*apps.App{withoutPgvector}, false, io.Discard)
	require.ErrorContains(t, err, "pgvector")
	assert.True(t, must(IsEmpty(ctx, withoutPgvector)))

	assert.Equal(t, 450, must(archive.Import(ctx, []*apps.App{target}, false, io.Discard))["shop"]["vectors"])
	assert.Equal(t, must(source.Vectors().Indexes(ctx)), must(target.Vectors().Indexes(ctx)))
	everything := database.VectorRange{Limit: 1000, Include: database.Include{Values: true, Metadata: true, Data: true}}
	restored, _, err := target.Vectors().Namespace("places", "many").Range(ctx, everything)
	require.NoError(t, err)
	assert.Equal(t, vectors, restored)
}
