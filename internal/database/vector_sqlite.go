package database

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"

	_ "modernc.org/sqlite/vec" // adds sqlite-vec to every connection

	"github.com/duepost/duepost/internal/vector/filter"
)

// sqliteVec keeps vectors in a file beside the database's, and searches them with sqlite-vec's distances.
type sqliteVec struct{ path string }

func (f *sqliteFile) forVectors() (engine, vectorDialect, int, error) {
	// Larger pages waste less on rows of a few KB, and a search reads fewer.
	file, err := newSQLiteFile(f.path+"-vectors", "page_size(16384)")
	// Searches run in this process, and leave half of its cores to deliveries.
	searches := max(1, min(runtime.GOMAXPROCS(0)/2, sqliteReaders-1))
	return file, sqliteVec{file.path}, searches, err
}

func (d sqliteVec) exists(context.Context) (bool, error) {
	_, err := os.Stat(d.path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

func (sqliteVec) explain(err error) error    { return err }
func (sqliteVec) hasHNSW() string            { return `false` }
func (sqliteVec) valuesColumn() string       { return `embedding` }
func (sqliteVec) toJSONB(text string) string { return `jsonb(` + text + `)` }

func (sqliteVec) bindValues(s *statement, values []float32) string {
	data, _ := binary.Append(nil, binary.LittleEndian, values) // never fails on floats
	return s.bind(data)
}

func (sqliteVec) decodeValues(data []byte) ([]float32, error) {
	values := make([]float32, len(data)/4)
	_, err := binary.Decode(data, binary.LittleEndian, values)
	return values, err
}

func (d sqliteVec) distance(s *statement, similarity Similarity, values []float32, norm float64) string {
	switch {
	case similarity == Cosine:
		return `vec_distance_cosine(embedding, ` + d.bindValues(s, values) + `)`
	case similarity == Euclidean:
		return `vec_distance_l2(embedding, ` + d.bindValues(s, values) + `)`
	case norm == 0:
		return `0`
	default: // sqlite-vec has no dot product, which is the cosine times both lengths
		return `CASE WHEN norm = 0 THEN 0 ELSE (` + d.distance(s, Cosine, values, norm) + ` - 1) * norm * ` + s.bind(norm) + ` END`
	}
}

func (sqliteVec) bindPath(s *statement, path filter.Path) string {
	return s.bind(jsonPath(path, func(n int) string { return fmt.Sprintf(`#-%d`, n) }))
}

func (sqliteVec) typeOf(path string) string { return `json_type(fields, ` + path + `)` }

func (sqliteVec) typeNames(value any) string {
	switch value.(type) {
	case string:
		return `'text'`
	case float64:
		return `'integer', 'real'`
	case bool:
		return `'true', 'false'`
	default:
		return `'array'`
	}
}

// among compares whether a value is a boolean too, as SQLite reads one as 1 or 0.
// The plain comparison comes first because it is quicker, and settles most rows.
func (sqliteVec) among(s *statement, jsonType, value string, values []any) string {
	return fmt.Sprintf(`%[2]s IN (SELECT atom FROM json_each(%[3]s)) AND
		(%[1]s IN ('true', 'false'), %[2]s) IN (SELECT type IN ('true', 'false'), atom FROM json_each(%[3]s))`,
		jsonType, value, s.bindJSON(values))
}

func (d sqliteVec) isIn(s *statement, path string, values []any) string {
	return d.among(s, d.typeOf(path), `fields ->> `+path, values)
}

func (d sqliteVec) contains(s *statement, path string, values []any) string {
	return `EXISTS (SELECT 1 FROM json_each(fields, ` + path + `) element WHERE ` + d.among(s, `element.type`, `element.atom`, values) + `)`
}

func (sqliteVec) compare(s *statement, path, operator string, number any) string {
	return fmt.Sprintf(`(fields ->> %s) %s (%s ->> '$')`, path, operator, s.bindJSON(number))
}

func (sqliteVec) glob(s *statement, path, pattern string) string {
	return `(fields ->> ` + path + `) GLOB ` + s.bind(pattern)
}
