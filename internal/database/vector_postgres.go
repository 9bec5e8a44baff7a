package database

import (
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/duepost/duepost/internal/vector/filter"
)

const (
	pgvectorReaders  = 6
	pgvectorSearches = 4
	pgvectorWriters  = 4 // one of which may be building an HNSW index

	// What CREATE EXTENSION fails with.
	featureNotSupported   = "0A000"
	undefinedFile         = "58P01"
	insufficientPrivilege = "42501"
)

// A bitmap reads a namespace in the order of the disk, and without sorts a query that can use HNSW does.
var pgvectorSettings = fmt.Sprintf(`%s; SET enable_bitmapscan = on; SET enable_sort = off; SET hnsw.ef_search = %d`, sessionSettings, HNSWCandidates)

var pgvectorOperators = map[Similarity]struct{ distance, class string }{
	Cosine:     {`<=>`, `vector_cosine_ops`},
	Euclidean:  {`<->`, `vector_l2_ops`},
	DotProduct: {`<#>`, `vector_ip_ops`},
}

// pgvector keeps vectors in tables beside the database's own, which need the extension.
type pgvector struct{ reader *sql.DB }

func (p *postgres) forVectors() (engine, vectorDialect, int, error) {
	vectors := &postgres{
		url:    p.url,
		reader: postgresPool(p.config, pgvectorReaders, fmt.Sprintf(`%s; SET statement_timeout = %d`, pgvectorSettings, readTimeout.Milliseconds())),
		writer: postgresPool(p.config, pgvectorWriters, pgvectorSettings),
	}
	return vectors, pgvector{p.reader}, pgvectorSearches, nil
}

func (d pgvector) exists(ctx context.Context) (exists bool, err error) {
	err = d.reader.QueryRowContext(ctx, `SELECT to_regclass('vector_namespaces') IS NOT NULL`).Scan(&exists)
	return exists, err
}

func (pgvector) explain(err error) error {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch failure.Code {
		case featureNotSupported, undefinedFile:
			return refusal(ErrNoVectors, "install the pgvector extension on the PostgreSQL server (%s)", failure.Message)
		case insufficientPrivilege:
			return refusal(ErrNoVectors, "have a PostgreSQL superuser run CREATE EXTENSION vector in it, to add pgvector (%s)", failure.Message)
		}
	}
	return err
}

func (pgvector) hasHNSW() string {
	return `coalesce((SELECT indisvalid FROM pg_index WHERE indexrelid = to_regclass('` + hnswPrefix + `' || n.id)), false)`
}

func (pgvector) valuesColumn() string       { return `vector_send(embedding)` }
func (pgvector) toJSONB(text string) string { return text + `::jsonb` }

// bindValues converts in a subquery, which a cached plan runs once and not for each row.
func (pgvector) bindValues(s *statement, values []float32) string {
	return `(SELECT ` + s.bind(values) + `::real[]::vector)`
}

func (pgvector) decodeValues(data []byte) ([]float32, error) {
	const header = 4
	values := make([]float32, (len(data)-header)/4)
	_, err := binary.Decode(data[header:], binary.BigEndian, values)
	return values, err
}

func (d pgvector) distance(s *statement, similarity Similarity, values []float32, _ float64) string {
	return `embedding ` + pgvectorOperators[similarity].distance + ` ` + d.bindValues(s, values)
}

// bindPath returns the field itself. A path that is not strict would take a scalar for an array of one.
func (pgvector) bindPath(s *statement, path filter.Path) string {
	text := jsonPath(path, func(n int) string { return fmt.Sprintf(`last - %d`, n-1) })
	return `jsonb_path_query_first(fields, ` + s.bind(`strict `+text) + `::jsonpath, '{}', true)`
}

func (pgvector) typeOf(field string) string { return `jsonb_typeof(` + field + `)` }

func (pgvector) typeNames(value any) string {
	switch value.(type) {
	case string:
		return `'string'`
	case float64:
		return `'number'`
	case bool:
		return `'boolean'`
	default:
		return `'array'`
	}
}

func (pgvector) isIn(s *statement, field string, values []any) string {
	return s.bindJSON(values) + `::jsonb @> ` + field
}

func (pgvector) contains(s *statement, field string, values []any) string {
	conditions := make([]string, len(values))
	for i, value := range values {
		conditions[i] = field + ` @> ` + s.bindJSON([]any{value}) + `::jsonb`
	}
	return strings.Join(conditions, ` OR `)
}

func (pgvector) compare(s *statement, field, operator string, number any) string {
	return field + ` ` + operator + ` ` + s.bindJSON(number) + `::jsonb`
}

func (pgvector) glob(s *statement, field, pattern string) string {
	expression, ok := globExpression([]rune(pattern))
	if !ok {
		return `false`
	}
	return `(` + field + ` #>> '{}') ~ ` + s.bind(expression)
}

// globExpression returns a regular expression that matches what SQLite's GLOB does.
// It reports false if a set is not closed, so that the pattern matches nothing.
func globExpression(pattern []rune) (expression string, ok bool) {
	var text strings.Builder
	for len(pattern) > 0 {
		next := pattern[0]
		switch pattern = pattern[1:]; next {
		case '*':
			text.WriteString(`.*`)
		case '?':
			text.WriteString(`.`)
		case '[':
			var set string
			if set, pattern, ok = globSet(pattern); !ok {
				return "", false
			}
			text.WriteString(`[` + set + `]`)
		default:
			text.WriteString(escapeRune(next))
		}
	}
	return `^` + text.String() + `$`, true
}

// globSet translates what follows a "[". A "]" that comes first is a member, as is a "-" that ends no range.
func globSet(pattern []rune) (set string, rest []rune, ok bool) {
	if len(pattern) > 0 && pattern[0] == '^' {
		set, pattern = `^`, pattern[1:]
	}
	if len(pattern) > 0 && pattern[0] == ']' {
		set, pattern = set+escapeRune(']'), pattern[1:]
	}
	for len(pattern) > 0 && pattern[0] != ']' {
		low, high, length := pattern[0], pattern[0], 1
		if len(pattern) > 2 && pattern[1] == '-' && pattern[2] != ']' {
			high, length = max(low, pattern[2]), 3
		}
		set, pattern = set+escapeRune(low)+`-`+escapeRune(high), pattern[length:]
	}
	if len(pattern) == 0 {
		return "", nil, false
	}
	return set, pattern[1:], true
}

func escapeRune(r rune) string { return fmt.Sprintf(`\U%08x`, r) }
