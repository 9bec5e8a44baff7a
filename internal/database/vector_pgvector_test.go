//go:build pgvector

package database

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/vector/filter"
)

func init() { vectorEngines["postgres"] = testkit.PostgresURL }

func TestALargeNamespaceIsSearchedThroughHNSW(t *testing.T) {
	for _, similarity := range []Similarity{Cosine, Euclidean, DotProduct} {
		t.Run(string(similarity), func(t *testing.T) {
			t.Parallel()
			ctx, db, g := t.Context(), open(t, testkit.PostgresURL(t)), generator{rand.New(rand.NewPCG(3, 4))}
			db.vectors.hnsw.minVectors = 1000
			v := db.Vectors("shop")
			must(v.CreateIndex(ctx, "docs", 8, similarity))
			n, vectors := v.Namespace("docs", ""), make([]Vector, 1000)
			for i := range vectors {
				vectors[i] = Vector{ID: key(i), Values: g.valuesFor(similarity, 8), Metadata: fmt.Appendf(nil, `{"group": %d}`, i%100)}
			}
			require.NoError(t, n.Upsert(ctx, vectors...))
			require.NoError(t, v.Namespace("other", "").Upsert(ctx, point("of another dimension", 1)))
			broad := VectorQuery{Values: []float32{0.06, 0.12, 0.18, 0.24, 0.3, 0.36, 0.42, 0.48}, TopK: 10}
			narrow := VectorQuery{Values: broad.Values, TopK: 10, Filter: must(filter.Parse("group = 7"))}
			wantBroad, wantNarrow := must(n.Query(ctx, broad)), must(n.Query(ctx, narrow))
			approximate := func() bool { return must(v.Index(ctx, "docs")).Namespaces[0].Approximate }
			count := func(aggregate string) (count int) {
				assert.NoError(t, db.engine.readers().QueryRow(`SELECT `+aggregate+` FROM pg_stat_user_indexes WHERE starts_with(indexrelname, $1)`, hnswPrefix).Scan(&count))
				return count
			}

			must(db.IndexVectors(ctx))
			require.False(t, approximate(), "it has only just grown")

			// An open write keeps the build from ending, and others go on meanwhile.
			built := make(chan error, 1)
			require.NoError(t, db.writeVectors(ctx, "slow", func(tx *Tx) error {
				require.NoError(t, tx.exec(`DELETE FROM vectors WHERE false`))
				go func() { _, err := db.IndexVectors(ctx); built <- err }()
				require.Eventually(t, func() bool { return count(`count(*)`) == 1 }, time.Minute, 10*time.Millisecond)
				assert.Equal(t, wantBroad, must(n.Query(ctx, broad)))
				return db.Vectors("another").Namespace("docs", "").Upsert(ctx, point("a", 1))
			}))
			require.NoError(t, <-built)
			require.True(t, approximate())

			assert.Equal(t, wantBroad, must(n.Query(ctx, broad)))
			assert.Equal(t, wantNarrow, must(n.Query(ctx, narrow)))
			assert.Len(t, must(n.Query(ctx, VectorQuery{Values: broad.Values, TopK: 1000})), 1000)
			db.vectors.db.engine.readers().SetMaxIdleConns(0) // a session reports its scans when it ends
			require.Eventually(t, func() bool { return count(`sum(idx_scan)::bigint`) == 2 }, time.Minute, 10*time.Millisecond)

			require.NoError(t, n.Reset(ctx))
			finish(t, func() (bool, error) { return db.IndexVectors(ctx) })
			assert.Zero(t, count(`count(*)`))
		})
	}
}
