package database

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/vector/filter"
)

// vectorEngines gains PostgreSQL with the build tag pgvector, which `make test-postgres` sets.
var vectorEngines = map[string]func(testing.TB) string{"sqlite": testkit.SQLiteURL}

var everything = Include{Values: true, Metadata: true, Data: true}

func onEachVectorEngine(t *testing.T, test func(t *testing.T, url string)) {
	t.Parallel()
	for name, newURL := range vectorEngines {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newURL(t))
		})
	}
}

// must returns a result that came without an error.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func point(id string, values ...float32) Vector { return Vector{ID: id, Values: values} }

func idsIn(t *testing.T, n Namespace, prefix string) (ids []string) {
	for page := (VectorRange{Prefix: prefix, Limit: 2}); ; page.After = ids[len(ids)-1] {
		vectors, more, err := n.Range(t.Context(), page)
		require.NoError(t, err)
		for _, v := range vectors {
			ids = append(ids, v.ID)
		}
		if !more {
			return ids
		}
	}
}

func countsIn(t *testing.T, v Vectors, index string) map[string]int64 {
	counts := map[string]int64{}
	for _, n := range must(v.Index(t.Context(), index)).Namespaces {
		counts[n.Name] = n.Vectors
	}
	return counts
}

func TestVectorsAreStoredChangedAndDeleted(t *testing.T) {
	onEachVectorEngine(t, func(t *testing.T, url string) {
		ctx, db := t.Context(), open(t, url)
		v := db.Vectors("shop")
		n := v.Namespace("docs", "")
		whole := Vector{ID: "a%", Values: []float32{0.1, -1e-40}, Metadata: []byte(`{"z": 12345678901234567890, "a":"\u0000"}`), Data: "é\x00"}
		require.NoError(t, n.Upsert(ctx, point("a%", 9, 9), whole, point("ab", 0, 1), point("a%\x00", 1, 1), point("é", 1, 0), point("B", 2, 0)))
		assert.Equal(t, []*Vector{nil, &whole, {ID: "B", Values: []float32{2, 0}}}, must(open(t, url).Vectors("shop").Namespace("docs", "").Fetch(ctx, []string{"no", "a%", "B"}, everything)))
		assert.Equal(t, []*Vector{{ID: "a%"}}, must(n.Fetch(ctx, []string{"a%"}, Include{})))
		assert.Equal(t, []string{"B", "a%", "a%\x00", "ab", "é"}, idsIn(t, n, ""))
		assert.Equal(t, []string{"a%", "a%\x00"}, idsIn(t, n, "a%"))
		assert.Len(t, must(n.Random(ctx)).Values, 2)
		assert.Empty(t, idsIn(t, db.Vectors("other").Namespace("docs", ""), ""))

		before := must(v.Indexes(ctx))
		elsewhere := v.Namespace("docs", "new")
		assert.ErrorIs(t, elsewhere.Upsert(ctx, point("x", 1, 1), point("y", 1)), ErrDimension)
		assert.ErrorIs(t, n.Upsert(ctx, point("B", 1, 1), point("y", 1, float32(math.Inf(1)))), ErrBadVector)
		assert.ErrorIs(t, v.Namespace("fresh", "").Upsert(ctx, point("", 1)), ErrBadVector)
		_, err := elsewhere.Query(ctx, VectorQuery{Values: []float32{1}, TopK: 1})
		assert.ErrorIs(t, err, ErrDimension)
		_, err = v.CreateIndex(ctx, "docs", 2, Euclidean)
		assert.ErrorIs(t, err, ErrIndexDiffers)
		assert.False(t, must(v.CreateIndex(ctx, "docs", 2, Cosine)))
		assert.Equal(t, before, must(v.Indexes(ctx)))

		label := func(v *Vector) error { v.Metadata = []byte(`{"k":1}`); return nil }
		assert.True(t, must(n.Update(ctx, "ab", label)))
		assert.False(t, must(n.Update(ctx, "no", label)))
		assert.Equal(t, []float32{0, 1}, must(n.Fetch(ctx, []string{"ab"}, everything))[0].Values)
		assert.EqualValues(t, 1, must(n.DeleteMatching(ctx, must(filter.Parse("k = 1")))))
		assert.EqualValues(t, 2, must(n.DeletePrefix(ctx, "a%")))
		assert.EqualValues(t, 1, must(n.Delete(ctx, "é", "é", "no")))
		assert.Equal(t, []VectorNamespace{{Vectors: 1, Bytes: point("B", 2, 0).size()}}, must(v.Index(ctx, "docs")).Namespaces)
	})
}

func TestNamespacesAreResetRenamedAndSwept(t *testing.T) {
	onEachVectorEngine(t, func(t *testing.T, url string) {
		ctx, db := t.Context(), open(t, url)
		v := db.Vectors("shop")
		blue, green, many := v.Namespace("docs", "blue"), v.Namespace("docs", "green"), make([]Vector, stepDocuments+1)
		for i := range many {
			many[i] = point(key(i), 1)
		}
		require.NoError(t, errors.Join(blue.Upsert(ctx, many...), green.Upsert(ctx, point("g", 1)), v.Namespace("kept", "").Upsert(ctx, point("k", 1))))

		_, err := green.Rename(ctx, "blue", false)
		assert.ErrorIs(t, err, ErrNameTaken)
		assert.True(t, must(green.Rename(ctx, "blue", true)))
		assert.False(t, must(green.Rename(ctx, "blue", true)))
		assert.True(t, must(blue.Rename(ctx, "blue", true)))
		assert.Equal(t, []string{"g"}, idsIn(t, blue, ""))

		require.NoError(t, errors.Join(green.Upsert(ctx, point("g", 1)), blue.Reset(ctx)))
		assert.Equal(t, map[string]int64{"": 0, "blue": 0, "green": 1}, countsIn(t, v, "docs"))
		require.NoError(t, v.ResetIndex(ctx, "docs"))
		assert.True(t, must(blue.Drop(ctx)))
		assert.False(t, must(blue.Drop(ctx)))
		assert.Equal(t, map[string]int64{"": 0, "green": 0}, countsIn(t, v, "docs"))
		assert.True(t, must(v.DeleteIndex(ctx, "docs")))
		assert.Nil(t, must(v.Index(ctx, "docs")))

		finish(t, func() (bool, error) { return db.SweepVectors(ctx) })
		assert.Equal(t, 1, countRows(t, db.vectors.db, "vectors"))
		assert.Equal(t, 1, countRows(t, db.vectors.db, "vector_namespaces"))
	})
}

func TestVectorLimitsHoldUnderConcurrentWrites(t *testing.T) {
	onEachVectorEngine(t, func(t *testing.T, url string) {
		ctx, limits := t.Context(), VectorLimits{Bytes: 5 * point(key(0), 1).size(), Indexes: 2, Namespaces: 1}
		nodes := []Vectors{open(t, url).Vectors("shop").Within(limits), open(t, url).Vectors("shop").Within(limits)}
		var writing sync.WaitGroup
		for i := range 12 {
			writing.Go(func() {
				if err := nodes[i%2].Namespace(fmt.Sprint(i/6), "").Upsert(ctx, point(key(i), 1)); err != nil {
					assert.ErrorIs(t, err, ErrVectorLimit)
				}
			})
		}
		writing.Wait()
		v, stored := nodes[0], int64(0)
		for _, index := range must(v.Indexes(ctx)) {
			stored += index.Vectors
			n := v.Within(VectorLimits{Bytes: 1}).Namespace(index.Name, "")
			assert.NoError(t, n.Upsert(ctx, point(idsIn(t, n, "")[0], 2)), "a write that adds nothing is let through")
			require.NoError(t, n.Reset(ctx))
		}
		assert.EqualValues(t, 5, stored)

		require.NoError(t, errors.Join(v.Namespace("0", "").Upsert(ctx, point("a", 1)), v.Namespace("1", "").Upsert(ctx, point("a", 1))))
		assert.ErrorContains(t, v.Namespace("2", "").Upsert(ctx, point("a", 1)), "indexes in an app is 2")
		assert.ErrorContains(t, v.Namespace("0", "more").Upsert(ctx, point("a", 1)), "namespaces in an index is 1")
		v.db.GrowOnlyIf(func() bool { return false })
		assert.ErrorIs(t, v.Namespace("0", "").Upsert(ctx, point("b", 1)), ErrFull)
	})
}

func TestBusyVectorsHoldUpNoCollection(t *testing.T) {
	onEachVectorEngine(t, func(t *testing.T, url string) {
		ctx, db := t.Context(), open(t, url)
		n, c := db.Vectors("shop").Namespace("docs", ""), db.Collection("shop", "history")
		require.NoError(t, n.Upsert(ctx, point("a", 1)))
		readers := db.vectors.db.engine.readers()
		for range readers.Stats().MaxOpenConnections {
			defer must(readers.Conn(ctx)).Close()
		}
		assert.True(t, must(n.Update(ctx, "a", func(*Vector) error {
			put(t, c, numbered(1, 1)...)
			assert.Len(t, must(c.Get(ctx, key(0))), 1)
			return nil
		})))
	})
}

func TestVectorsObeyTheOwnerAndGoWithTheirApp(t *testing.T) {
	onEachVectorEngine(t, func(t *testing.T, url string) {
		ctx, db := t.Context(), open(t, url)
		db.Guard(func(context.Context) (string, error) { return "first", nil })
		require.NoError(t, db.SetOwner(ctx, "", "first"))
		for _, app := range []string{"shop/1", "shop/2"} {
			require.NoError(t, db.Vectors(app).Namespace("docs", "").Upsert(ctx, point(app, 1)))
		}
		finish(t, func() (bool, error) { return db.DeleteApp(ctx, "shop/1") })
		deleted := errors.New("deleted")
		late := db.Vectors("shop/1").CreatedOnlyIf(func(context.Context) error { return deleted })
		assert.ErrorIs(t, late.Namespace("docs", "").Upsert(ctx, point("late", 1)), deleted)
		assert.Equal(t, []string{"shop/2"}, must(db.Apps(ctx)))

		require.NoError(t, db.SetOwner(ctx, "first", "second"))
		n := db.Vectors("shop/2").Namespace("docs", "")
		assert.ErrorIs(t, n.Upsert(ctx, point("late", 1)), ErrOtherOwner)
		assert.Equal(t, []string{"shop/2"}, idsIn(t, n, ""))
	})
}

func TestACopyHasTheVectors(t *testing.T) {
	onEachVectorEngine(t, func(t *testing.T, url string) {
		ctx, source, between, last := t.Context(), open(t, testkit.SQLiteURL(t)), open(t, url), open(t, testkit.SQLiteURL(t))
		v, whole := source.Vectors("shop"), Vector{ID: "a", Values: []float32{0.1, 2}, Metadata: []byte(`{"k": 1}`), Data: "text"}
		must(v.CreateIndex(ctx, "docs", 2, Euclidean))
		require.NoError(t, errors.Join(v.Namespace("docs", "full").Upsert(ctx, whole), v.Namespace("docs", "empty").Upsert(ctx)))
		assert.ErrorContains(t, last.CopyTo(ctx, source, nil), "not empty")

		require.NoError(t, source.CopyTo(ctx, between, nil))
		require.NoError(t, errors.Join(between.DiscardCopy(ctx), between.Vectors("shop").Namespace("docs", "full").Upsert(ctx, point("stale", 1, 1))))
		require.NoError(t, source.CopyTo(ctx, between, nil))
		require.NoError(t, between.CopyTo(ctx, last, nil))
		assert.Equal(t, must(v.Indexes(ctx)), must(last.Vectors("shop").Indexes(ctx)))
		query := VectorQuery{Values: whole.Values, TopK: 5, Filter: must(filter.Parse("k = 1")), Include: everything}
		assert.Equal(t, []Hit{{whole, 1}}, must(last.Vectors("shop").Namespace("docs", "full").Query(ctx, query)))
	})
}

func TestTheFileOfVectorsIsMadeByTheFirstAndThenMissed(t *testing.T) {
	t.Parallel()
	ctx, url := t.Context(), testkit.SQLiteURL(t)
	db, path := open(t, url), strings.TrimPrefix(url, "sqlite:")+"-vectors"
	n := db.Vectors("shop").Namespace("docs", "")
	assert.Empty(t, must(n.Query(ctx, VectorQuery{Values: []float32{1}, TopK: 1})))
	assert.Zero(t, must(n.Delete(ctx, "a")))
	assert.False(t, must(db.SweepVectors(ctx)) || must(db.DeleteApp(ctx, "shop")))
	require.NoError(t, errors.Join(n.Upsert(ctx), db.SetOwner(ctx, "", "store"), db.CopyTo(ctx, open(t, testkit.SQLiteURL(t)), nil)))
	assert.Empty(t, must(filepath.Glob(path+"*")))

	require.NoError(t, n.Upsert(ctx, point("a", 1)))
	assert.EqualValues(t, 0o600, must(os.Stat(path)).Mode().Perm())
	var pageSize int
	require.NoError(t, db.vectors.db.engine.readers().QueryRow(`PRAGMA page_size`).Scan(&pageSize))
	assert.Equal(t, 16384, pageSize)
	require.NoError(t, errors.Join(db.Close(), os.Remove(path)))

	db = open(t, url)
	_, err := db.Vectors("shop").Indexes(ctx)
	assert.ErrorContains(t, err, path)
	assert.ErrorIs(t, db.CopyTo(ctx, open(t, testkit.SQLiteURL(t)), nil), errVectorsMissing)
	put(t, db.Collection("shop", "history"), numbered(1, 1)...)
	require.NoError(t, os.WriteFile(path, nil, 0o600))
	assert.NoError(t, db.Vectors("shop").Namespace("docs", "").Upsert(ctx, point("a", 1)))
}

// The role may not add pgvector, so this holds whether or not the server has it.
func TestPostgresWithoutPgvectorRefusesOnlyVectors(t *testing.T) {
	t.Parallel()
	ctx, url := t.Context(), testkit.PostgresURL(t)
	must(open(t, url).engine.writers().Exec(`CREATE ROLE plain LOGIN PASSWORD '` + testkit.PostgresPassword + `'; GRANT ALL ON SCHEMA public TO plain`))
	db := open(t, strings.Replace(url, "duepost:", "plain:", 1))
	err := db.Vectors("shop").Namespace("docs", "").Upsert(ctx, point("a", 1))
	assert.ErrorIs(t, err, ErrNoVectors)
	assert.ErrorContains(t, err, "pgvector")
	assert.Empty(t, must(db.Vectors("shop").Indexes(ctx)))

	put(t, db.Collection("shop", "history"), numbered(1, 1)...)
	assert.False(t, must(db.SweepVectors(ctx)) || must(db.IndexVectors(ctx)))
	assert.NoError(t, db.CopyTo(ctx, open(t, testkit.SQLiteURL(t)), nil))
	assert.False(t, must(db.DeleteApp(ctx, "shop")))
}

func TestAReadOfVectorsIsBounded(t *testing.T) {
	t.Parallel()
	n := open(t, testkit.SQLiteURL(t)).Vectors("shop").Namespace("docs", "")
	require.NoError(t, n.Upsert(t.Context(), Vector{ID: "a", Values: []float32{1}, Data: strings.Repeat("x", 1<<20)}))
	_, err := n.Fetch(t.Context(), strings.Split(strings.Repeat("a", MaxVectorRead>>20), ""), everything)
	assert.ErrorIs(t, err, ErrReadTooLarge)
}
