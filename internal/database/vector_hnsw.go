package database

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"strconv"
	"sync"
	"time"
)

const (
	// HNSWMinVectors is the size of a namespace from which PostgreSQL gives it an HNSW index.
	HNSWMinVectors   = 20_000
	hnswMaxDimension = 2000 // pgvector's limit
	// HNSWCandidates is how many vectors a search of one finds, before any filter.
	HNSWCandidates  = 200
	maxApproximateK = HNSWCandidates / 2
	// hnswPrefix and a namespace's number name its index.
	hnswPrefix   = "vectors_hnsw_"
	buildTimeout = 24 * time.Hour
)

// A build is many times slower once it outgrows its memory. Parallel workers would
// take that from shared memory, of which a container has little, and more cores.
const buildSettings = `SET max_parallel_maintenance_workers = 0;
	SELECT set_config('maintenance_work_mem', '512MB', false) WHERE pg_size_bytes(current_setting('maintenance_work_mem')) < pg_size_bytes('512MB')`

// hnswBuilder is what IndexVectors keeps between calls.
type hnswBuilder struct {
	sync.Mutex
	minVectors int64
	sizes      map[int64]int64 // of the namespaces that lacked an index
}

// IndexVectors gives one large namespace on PostgreSQL an HNSW index, or drops that of one
// that is gone, while reads and writes go on. It can take hours, and reports whether it
// dropped one, after which another call is due. A namespace waits while it grows by over 1% from call to call, since building an
// index is much quicker than adding to one.
func (db *DB) IndexVectors(ctx context.Context) (more bool, err error) {
	if db.Engine() != "postgres" {
		return false, nil
	}
	store := db.vectors
	store.hnsw.Lock()
	defer store.hnsw.Unlock()
	var stale []string
	var due namespaceRow
	err = db.readVectors(ctx, func(ctx context.Context, q querier) (err error) {
		if due, err = store.nextToIndex(ctx, q); err != nil {
			return err
		}
		return eachRow(ctx, q, appendTo(&stale), `SELECT i.indexrelid::regclass::text FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
			WHERE i.indrelid = 'vectors'::regclass AND starts_with(c.relname, $1) AND NOT EXISTS (
				SELECT FROM vector_namespaces n WHERE n.id = substring(c.relname FROM '\d+$')::bigint AND n.index_id IS NOT NULL)`, hnswPrefix)
	})
	if err != nil || (len(stale) == 0 && due.id == 0) {
		return false, err
	}
	err = store.asOnlyBuilder(ctx, func(ctx context.Context, conn *sql.Conn) error {
		if more = len(stale) > 0; !more {
			return store.buildHNSW(ctx, conn, due)
		}
		_, err := conn.ExecContext(ctx, `DROP INDEX CONCURRENTLY IF EXISTS `+stale[0])
		return err
	})
	return more && err == nil, err
}

func (s *vectorStore) nextToIndex(ctx context.Context, q querier) (due namespaceRow, err error) {
	sizes := map[int64]int64{}
	err = eachRow(ctx, q, func(rows *sql.Rows) error {
		var n namespaceRow
		err := rows.Scan(&n.id, &n.vectors, &n.index.dimension, &n.index.similarity)
		if sizes[n.id] = n.vectors; n.vectors-s.hnsw.sizes[n.id] <= n.vectors/100 {
			due = n
		}
		return err
	}, `SELECT n.id, n.vectors, i.dimension, i.similarity FROM vector_indexes i JOIN vector_namespaces n ON n.index_id = i.id
		WHERE CASE WHEN n.vectors >= $1 AND i.dimension <= $2 THEN NOT `+s.dialect.hasHNSW()+` END`, s.hnsw.minVectors, hnswMaxDimension)
	s.hnsw.sizes = sizes
	return due, err
}

// asOnlyBuilder calls work unless another node is at it.
func (s *vectorStore) asOnlyBuilder(ctx context.Context, work func(context.Context, *sql.Conn) error) error {
	return s.db.runUnguarded(ctx, buildTimeout, func(ctx context.Context) error {
		conn, err := s.db.engine.writers().Conn(ctx)
		if err != nil {
			return err
		}
		// The connection is discarded, which ends its lock and its settings.
		defer conn.Raw(func(any) error { return driver.ErrBadConn }) //nolint:errcheck // it returns that error
		var locked bool
		if err := conn.QueryRowContext(ctx, `SELECT pg_try_advisory_lock($1, 0)`, buildLock).Scan(&locked); err != nil || !locked {
			return err
		}
		return work(ctx, conn)
	})
}

func (s *vectorStore) buildHNSW(ctx context.Context, conn *sql.Conn, n namespaceRow) error {
	var built bool // by another node meanwhile
	err := conn.QueryRowContext(ctx, `SELECT `+s.dialect.hasHNSW()+` FROM (SELECT $1::bigint AS id) n`, n.id).Scan(&built)
	if err != nil || built {
		return err
	}
	name, start := hnswPrefix+strconv.FormatInt(n.id, 10), time.Now()
	for _, step := range []string{
		buildSettings,
		`DROP INDEX CONCURRENTLY IF EXISTS ` + name, // which a build that was cut off leaves
		fmt.Sprintf(`CREATE INDEX CONCURRENTLY %s ON vectors USING hnsw (%s %s) WHERE namespace = %d`,
			name, hnswColumn(n.index), pgvectorOperators[n.index.similarity].class, n.id),
	} {
		if _, err := conn.ExecContext(ctx, step); err != nil {
			return err
		}
	}
	s.db.log.Info("built an HNSW index", "name", name, "vectors", n.vectors, "took", time.Since(start).Round(time.Millisecond))
	return nil
}

// hnswColumn is what the index is on. An exact search leaves out the cast, and so never uses it.
func hnswColumn(index indexRow) string {
	return fmt.Sprintf(`(embedding::vector(%d))`, index.dimension)
}

func hnswDistance(index indexRow, values string) string {
	return hnswColumn(index) + ` ` + pgvectorOperators[index.similarity].distance + ` ` + values
}
