package rig

import (
	"context"
	"database/sql"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/duepost/duepost/internal/database"
)

// UsePgvector has rigs start a PostgreSQL with pgvector, until restore is called.
func UsePgvector(ctx context.Context) (restore func(), err error) {
	find := exec.CommandContext(ctx, "../scripts/pgvector.sh")
	find.Stderr = os.Stderr
	programs, err := find.Output()
	if err != nil {
		return nil, fmt.Errorf("find PostgreSQL with pgvector: %w", err)
	}
	path := os.Getenv("PATH")
	return func() { _ = os.Setenv("PATH", path) }, os.Setenv("PATH", strings.TrimSpace(string(programs))+":"+path)
}

// Vectors reaches the app's vectors directly, past the contender.
func (r *Rig) Vectors(ctx context.Context) (database.Vectors, error) {
	app, err := r.Redis.client.HGet(ctx, keyPrefix+"meta", "database_name").Result()
	if err != nil {
		return database.Vectors{}, fmt.Errorf("read the app's name in the database: %w", err)
	}
	return r.Database.Vectors(app), nil
}

// VectorEngine is sqlite-vec or pgvector with nothing of duepost in front of it.
type VectorEngine struct {
	db     *sql.DB
	query  string
	encode func([]float32) (any, error)
}

// OpenVectorEngine queries the rows of the rig's only namespace in the plainest SQL.
func (r *Rig) OpenVectorEngine(ctx context.Context, dimension int) (*VectorEngine, error) {
	if r.kind != DuepostOnPostgres {
		db, err := sql.Open("sqlite", filepath.Join(r.dir, "duepost.db-vectors"))
		return &VectorEngine{db, `SELECT key FROM vectors ORDER BY vec_distance_cosine(embedding, $1) LIMIT $2`, packFloats}, err
	}
	db, err := sql.Open("pgx", fmt.Sprintf("%s&hnsw.ef_search=%d", r.postgres.url, database.HNSWCandidates))
	if err != nil {
		return nil, err
	}
	var namespace int64
	if err := db.QueryRowContext(ctx, `SELECT id FROM vector_namespaces`).Scan(&namespace); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	if _, err := db.ExecContext(ctx, `ANALYZE vectors`); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	query := fmt.Sprintf(`SELECT key FROM vectors WHERE namespace = %d ORDER BY embedding::vector(%d) <=> $1::vector LIMIT $2`, namespace, dimension)
	return &VectorEngine{db, query, func(values []float32) (any, error) {
		text, err := json.Marshal(values)
		return string(text), err
	}}, nil
}

// OpenVec0 copies the rig's vectors from SQLite into the virtual table that sqlite-vec offers for them.
func (r *Rig) OpenVec0(ctx context.Context, dimension int) (*VectorEngine, error) {
	db, err := sql.Open("sqlite", filepath.Join(r.dir, "vec0.db"))
	if err != nil {
		return nil, err
	}
	_, err = db.ExecContext(ctx, fmt.Sprintf(`PRAGMA page_size = 16384; ATTACH $1 AS source;
		CREATE VIRTUAL TABLE items USING vec0(embedding float[%d] distance_metric=cosine);
		INSERT INTO items (rowid, embedding) SELECT rowid, embedding FROM source.vectors`, dimension), filepath.Join(r.dir, "duepost.db-vectors"))
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &VectorEngine{db, `SELECT rowid FROM items WHERE embedding MATCH $1 AND k = $2`, packFloats}, nil
}

func packFloats(values []float32) (any, error) {
	return binary.Append(nil, binary.LittleEndian, values)
}

// Search finds the k nearest vectors, and fails if there are fewer.
func (e *VectorEngine) Search(ctx context.Context, values []float32, k int) error {
	vector, err := e.encode(values)
	if err != nil {
		return err
	}
	rows, err := e.db.QueryContext(ctx, e.query, vector, k)
	if err != nil {
		return err
	}
	defer rows.Close()
	found := 0
	for rows.Next() {
		found++
	}
	if err := rows.Err(); err != nil || found == k {
		return err
	}
	return fmt.Errorf("the engine found %d vectors, not %d", found, k)
}

// Close closes the connections.
func (e *VectorEngine) Close() error { return e.db.Close() }
