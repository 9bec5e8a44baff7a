package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/duepost/duepost/internal/vector/filter"
)

// VectorQuery asks for the TopK vectors nearest to Values, among those that match Filter.
type VectorQuery struct {
	Values  []float32
	TopK    int
	Filter  filter.Expr
	Include Include
}

// VectorRange asks for up to Limit vectors whose IDs start with Prefix and come after After.
type VectorRange struct {
	After, Prefix string
	Limit         int
	Include       Include
}

// Query returns the best hits first, and TopK of them whenever that many match. It is
// exact, with ties in the order of their IDs, unless the namespace is Approximate.
func (n Namespace) Query(ctx context.Context, query VectorQuery) (hits []Hit, err error) {
	err = n.read(ctx, func(ctx context.Context, q querier, found namespaceRow) error {
		norm, err := checkValues(query.Values, found.index.dimension, found.index.similarity)
		if err != nil || found.vectors == 0 || query.TopK <= 0 {
			return err
		}
		searches := n.vectors.db.vectors.searches
		select {
		case searches <- struct{}{}:
			defer func() { <-searches }()
		case <-ctx.Done():
			return errors.New("too many queries of vectors are waiting")
		}
		if found.approximate && norm > 0 && query.TopK <= maxApproximateK {
			// HNSW finds a fixed number of candidates, of which a filter may leave too few.
			if hits, err = n.search(ctx, q, found, query, norm); err != nil || len(hits) == query.TopK {
				return err
			}
		}
		found.approximate = false
		hits, err = n.search(ctx, q, found, query, norm)
		return err
	})
	if err != nil {
		return nil, err
	}
	return hits, nil
}

func (n Namespace) search(ctx context.Context, q querier, in namespaceRow, query VectorQuery, norm float64) (hits []Hit, err error) {
	s, order := n.newStatement(), `distance, key`
	var distance string
	switch similarity := in.index.similarity; {
	case in.approximate:
		distance, order = hnswDistance(in.index, s.dialect.bindValues(s, query.Values)), `distance`
	case similarity == Cosine && norm == 0:
		distance = `1`
	case similarity == Cosine:
		distance = `CASE WHEN norm = 0 THEN 1 ELSE ` + s.dialect.distance(s, similarity, query.Values, norm) + ` END`
	default:
		distance = s.dialect.distance(s, similarity, query.Values, norm)
	}
	// The namespace's number is in the text so that the planner can choose its HNSW index.
	text := fmt.Sprintf(`SELECT %s, %s AS distance FROM vectors WHERE namespace = %d AND %s ORDER BY %s LIMIT %s`,
		s.columns(query.Include), distance, in.id, s.matches(query.Filter), order, s.bind(query.TopK))
	scanner := vectorScanner{dialect: s.dialect}
	err = eachRow(ctx, q, func(rows *sql.Rows) error {
		var distance float64
		v, err := scanner.scan(rows, &distance)
		hits = append(hits, Hit{Vector: v, Score: score(in.index.similarity, distance)})
		return err
	}, text, s.args...)
	return hits, err
}

// score takes 1 - cosine, the Euclidean distance, or the negated dot product.
func score(similarity Similarity, distance float64) float64 {
	switch similarity {
	case Cosine:
		return min(max(1-distance/2, 0), 1)
	case Euclidean:
		return 1 / (1 + distance*distance)
	default:
		return min(max((1-distance)/2, 0), 1)
	}
}

// Fetch returns a vector for each ID, in their order, and nil for each that is missing.
func (n Namespace) Fetch(ctx context.Context, ids []string, include Include) ([]*Vector, error) {
	byID := map[string]*Vector{}
	err := n.read(ctx, func(ctx context.Context, q querier, found namespaceRow) error {
		vectors, err := n.fetch(ctx, q, found, ids, include)
		for i, v := range vectors {
			byID[v.ID] = &vectors[i]
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	vectors, bytes := make([]*Vector, len(ids)), int64(0)
	for i, id := range ids {
		if vectors[i] = byID[id]; vectors[i] != nil {
			bytes += vectors[i].size()
		}
	}
	if bytes > MaxVectorRead { // through an ID that is repeated
		return nil, errReadTooLarge.error
	}
	return vectors, nil
}

func (n Namespace) fetch(ctx context.Context, q querier, from namespaceRow, ids []string, include Include) ([]Vector, error) {
	s := n.newStatement()
	return s.selectVectors(ctx, q, include, s.idIn(ids)+` AND namespace = `+s.bind(from.id))
}

// Range returns vectors in the order of their IDs, and reports whether more follow.
// It returns fewer than the limit if that many would pass MaxVectorRead.
func (n Namespace) Range(ctx context.Context, r VectorRange) (vectors []Vector, more bool, err error) {
	err = n.read(ctx, func(ctx context.Context, q querier, found namespaceRow) (err error) {
		s := n.newStatement()
		vectors, err = s.selectVectors(ctx, q, r.Include, fmt.Sprintf(`namespace = %s AND %s ORDER BY key LIMIT %s`,
			s.bind(found.id), s.idBetween(max(r.After+"\x00", r.Prefix), r.Prefix+afterAllText), s.bind(r.Limit+1)))
		if more = errors.Is(err, errReadTooLarge); more {
			return nil
		}
		return err
	})
	if err != nil {
		return nil, false, err
	}
	return vectors[:min(len(vectors), r.Limit)], more || len(vectors) > r.Limit, nil
}

// Random returns the ID and values of any vector, or nil if there is none.
func (n Namespace) Random(ctx context.Context) (vector *Vector, err error) {
	err = n.read(ctx, func(ctx context.Context, q querier, found namespaceRow) error {
		s := n.newStatement()
		vectors, err := s.selectVectors(ctx, q, Include{Values: true}, fmt.Sprintf(
			`namespace = %[1]s AND key = (SELECT key FROM vectors WHERE namespace = %[1]s ORDER BY key LIMIT 1 OFFSET %[2]s)`,
			s.bind(found.id), s.bind(rand.Int64N(max(found.vectors, 1)))))
		if len(vectors) > 0 {
			vector = &vectors[0]
		}
		return err
	})
	return vector, err
}

// read calls use if the namespace's index exists.
func (n Namespace) read(ctx context.Context, use func(context.Context, querier, namespaceRow) error) error {
	return n.vectors.db.readVectors(ctx, func(ctx context.Context, q querier) error {
		found, err := n.find(ctx, q)
		if err != nil || found.index.id == 0 {
			return err
		}
		return use(ctx, q, found)
	})
}

// selectVectors returns what it had read before any error.
func (s *statement) selectVectors(ctx context.Context, q querier, include Include, clauses string) (vectors []Vector, err error) {
	scanner := vectorScanner{dialect: s.dialect}
	err = eachRow(ctx, q, func(rows *sql.Rows) error {
		v, err := scanner.scan(rows)
		if err == nil {
			vectors = append(vectors, v)
		}
		return err
	}, `SELECT `+s.columns(include)+` FROM vectors WHERE `+clauses, s.args...)
	return vectors, err
}

var errReadTooLarge = callerError{fmt.Errorf("%w: it would pass %d MiB, so ask for fewer vectors", ErrReadTooLarge, MaxVectorRead>>20)}

// vectorScanner reads rows that start with statement.columns, up to MaxVectorRead.
type vectorScanner struct {
	dialect vectorDialect
	bytes   int64
}

func (s *vectorScanner) scan(rows *sql.Rows, more ...any) (v Vector, err error) {
	var values, metadata, data []byte
	if err := rows.Scan(append([]any{&v.ID, &values, &metadata, &data}, more...)...); err != nil {
		return v, err
	}
	if v.Data = string(data); len(metadata) > 0 {
		v.Metadata = metadata
	}
	if len(values) > 0 {
		v.Values, err = s.dialect.decodeValues(values)
	}
	if s.bytes += v.size(); s.bytes > MaxVectorRead {
		return v, errReadTooLarge
	}
	return v, err
}
