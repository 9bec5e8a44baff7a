package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/duepost/duepost/bench/report"
	"github.com/duepost/duepost/bench/rig"
	"github.com/duepost/duepost/internal/database"
)

func init() {
	register(110, "vectors", func(ctx context.Context, b *bench) error {
		return b.withDuepost(ctx, vectorRun{bench: b, engine: "SQLite", wantRecall: 1}.measure(ctx))
	})
	register(111, "vectors-postgres", func(ctx context.Context, b *bench) error {
		restore, err := rig.UsePgvector(ctx)
		if err != nil {
			return err
		}
		defer restore()
		return b.with(ctx, rig.DuepostOnPostgres, rig.EverySecond, vectorRun{bench: b, engine: "PostgreSQL", wantRecall: 0.95}.measure(ctx))
	})
}

const (
	vectorDimension = 384
	vectorQueries   = 50
	vectorTopK      = 10
	vectorGroups    = 100 // of which a filter takes one
)

// vectorRun loads one index, and queries it.
type vectorRun struct {
	*bench
	engine     string
	wantRecall float64

	rig             *rig.Rig
	stored, queries [][]float32
}

func (v vectorRun) measure(ctx context.Context) func(*rig.Rig) error {
	return func(r *rig.Rig) error {
		all := embeddings(vectorQueries + max(v.scaled(100_000), vectorTopK*vectorGroups))
		v.rig, v.queries, v.stored = r, all[:vectorQueries], all[vectorQueries:]
		if err := v.load(ctx); err != nil {
			return err
		}
		if err := v.measureQueries(ctx); err != nil {
			return err
		}
		return v.measureFiltered()
	}
}

// embeddings returns unit vectors that are spread as a model's are: around topics
// that overlap, mostly along a few dozen directions, with a little noise in all.
func embeddings(count int) [][]float32 {
	const topics, directions = 200, 32
	random := rand.New(rand.NewPCG(1, 2))
	gaussian := func(deviation float64) []float32 {
		values := make([]float32, vectorDimension)
		for i := range values {
			values[i] = float32(deviation * random.NormFloat64())
		}
		return values
	}
	var axes, centres [][]float32
	for range directions {
		axes = append(axes, gaussian(1/math.Sqrt(directions)))
	}
	for range topics {
		centres = append(centres, gaussian(0.7))
	}
	vectors := make([][]float32, count)
	for i := range vectors {
		values := gaussian(0.3)
		addScaled(values, 1, centres[random.IntN(topics)])
		for _, axis := range axes {
			addScaled(values, random.NormFloat64(), axis)
		}
		addScaled(values, 1/math.Sqrt(dot(values, values))-1, values)
		vectors[i] = values
	}
	return vectors
}

func addScaled(to []float32, factor float64, values []float32) {
	for i, value := range values {
		to[i] += float32(factor) * value
	}
}

func dot(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}

// load writes straight to the database, and waits for duepost to build any HNSW index.
func (v vectorRun) load(ctx context.Context) error {
	vectors, err := v.rig.Vectors(ctx)
	if err != nil {
		return err
	}
	items := make([]database.Vector, len(v.stored))
	for i, values := range v.stored {
		items[i] = database.Vector{ID: strconv.Itoa(i), Values: values, Metadata: fmt.Appendf(nil, `{"group":%d}`, i%vectorGroups)}
	}
	start := time.Now()
	for batch := range slices.Chunk(items, 1000) {
		if err := vectors.Namespace("bench", "").Upsert(ctx, batch...); err != nil {
			return err
		}
	}
	result := report.Number(time.Since(start).Seconds()) + " s"
	if v.rig.Database.Engine() == "postgres" && len(items) >= database.HNSWMinVectors {
		start = time.Now()
		if err := awaitHNSW(ctx, vectors); err != nil {
			return fmt.Errorf("wait for the HNSW index: %w", err)
		}
		result += ", and " + report.Number(time.Since(start).Seconds()) + " s more until HNSW is in use"
	}
	v.table.Add(fmt.Sprintf("Storing %s vectors of %d dimensions in %s, without HTTP", report.Count(len(items)), vectorDimension, v.engine), result)
	return nil
}

func awaitHNSW(ctx context.Context, vectors database.Vectors) error {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Minute)
	defer cancel()
	for {
		index, err := vectors.Index(ctx, "bench")
		if err != nil || index.Namespaces[0].Approximate {
			return err
		}
		if err := rig.Sleep(ctx, 250*time.Millisecond); err != nil {
			return err
		}
	}
}

// measureQueries takes turns query by query, each after a search that warms the caches for both ways.
func (v vectorRun) measureQueries(ctx context.Context) error {
	engine, err := v.rig.OpenVectorEngine(ctx, vectorDimension)
	if err != nil {
		return err
	}
	defer engine.Close()
	var direct, through report.Sample
	var recall float64
	for i, values := range v.queries {
		if _, err := timeSearch(ctx, engine, values); err != nil {
			return err
		}
		took, found, err := v.query(values, 1)
		if err != nil {
			return err
		}
		own, err := timeSearch(ctx, engine, values)
		if err != nil {
			return err
		}
		direct, through, recall = append(direct, own), append(through, took), recall+(found-recall)/float64(i+1)
	}
	ratio := through.Median() / direct.Median()
	v.table.Check("Top 10 through /vector, on "+v.engine,
		fmt.Sprintf("p50 %.1f ms, %.2f times the %.1f ms of plain SQL", through.Median(), ratio, direct.Median()), "at most 1.3 times", ratio <= 1.3)
	v.table.Check("Recall@10 on "+v.engine, fmt.Sprintf("%.3f", recall), fmt.Sprintf("at least %.2f", v.wantRecall), recall >= v.wantRecall)
	if v.rig.Database.Engine() == "sqlite" {
		return v.measureVec0(ctx)
	}
	return nil
}

func (v vectorRun) measureVec0(ctx context.Context) error {
	engine, err := v.rig.OpenVec0(ctx, vectorDimension)
	if err != nil {
		return err
	}
	defer engine.Close()
	times := make(report.Sample, len(v.queries))
	for i, values := range v.queries {
		if times[i], err = timeSearch(ctx, engine, values); err != nil {
			return err
		}
	}
	v.table.Add("Top 10 straight from a vec0 table of sqlite-vec", fmt.Sprintf("p50 %.1f ms", times.Median()))
	return nil
}

func (v vectorRun) measureFiltered() error {
	var times report.Sample
	var recall float64
	for i, values := range v.queries {
		took, found, err := v.query(values, vectorGroups)
		if err != nil {
			return err
		}
		times, recall = append(times, took), recall+(found-recall)/float64(i+1)
	}
	v.table.Check("Top 10 of the 1% that match a filter, on "+v.engine, fmt.Sprintf("p50 %.1f ms, recall %.3f", times.Median(), recall),
		fmt.Sprintf("recall at least %.2f", v.wantRecall), recall >= v.wantRecall)
	return nil
}

func timeSearch(ctx context.Context, engine *rig.VectorEngine, values []float32) (ms float64, err error) {
	start := time.Now()
	err = engine.Search(ctx, values, vectorTopK)
	return milliseconds(time.Since(start)), err
}

// query searches all vectors if every is 1, and otherwise the first group. It returns the share of the true nearest that it found.
func (v vectorRun) query(values []float32, every int) (ms, recall float64, err error) {
	request := map[string]any{"vector": values, "topK": vectorTopK}
	if every > 1 {
		request["filter"] = "group = 0"
	}
	body, err := json.Marshal(request)
	if err != nil {
		return 0, 0, err
	}
	start := time.Now()
	reply, err := v.rig.Request(http.MethodPost, "/vector/bench/query", string(body))
	ms = milliseconds(time.Since(start))
	var answer struct {
		Result []struct {
			ID int `json:"id,string"`
		}
	}
	if err == nil {
		err = json.Unmarshal(reply, &answer)
	}
	nearest, found := v.nearest(values, every), 0
	for _, hit := range answer.Result {
		if slices.Contains(nearest, hit.ID) {
			found++
		}
	}
	return ms, float64(found) / vectorTopK, err
}

func (v vectorRun) nearest(values []float32, every int) []int {
	var ids []int
	cosines := make([]float64, len(v.stored))
	for i := 0; i < len(v.stored); i += every {
		ids, cosines[i] = append(ids, i), dot(values, v.stored[i])
	}
	slices.SortFunc(ids, func(a, b int) int { return cmp.Compare(cosines[b], cosines[a]) })
	return ids[:vectorTopK]
}
