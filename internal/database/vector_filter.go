package database

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/duepost/duepost/internal/vector/filter"
)

// filterDialect writes conditions on a field of the column "fields". A path is the placeholder
// that bindPath returned. The last four may give anything on a field of the wrong type, but must not fail.
type filterDialect interface {
	bindPath(s *statement, path filter.Path) string
	// typeOf is NULL for a missing field.
	typeOf(path string) string
	// typeNames lists, as SQL, what typeOf gives for a field like this value.
	typeNames(value any) string
	isIn(s *statement, path string, values []any) string
	contains(s *statement, path string, values []any) string
	compare(s *statement, path, operator string, number any) string
	glob(s *statement, path, pattern string) string
}

// jsonPath writes a path from the root. fromEnd gives the index of the nth element from the end.
func jsonPath(path filter.Path, fromEnd func(n int) string) string {
	var text strings.Builder
	for _, step := range path {
		switch {
		case step.Key != "":
			fmt.Fprintf(&text, `.%q`, step.Key)
		case step.Index < 0:
			fmt.Fprintf(&text, `[%s]`, fromEnd(-step.Index))
		default:
			fmt.Fprintf(&text, `[%d]`, step.Index)
		}
	}
	return `$` + text.String()
}

var orderOperators = map[filter.Op]string{filter.Less: `<`, filter.LessOrEqual: `<=`, filter.Greater: `>`, filter.GreaterOrEqual: `>=`}

// matches returns a filter's condition, in which all of the filter's own text is bound.
func (s *statement) matches(expr filter.Expr) string {
	switch expr := expr.(type) {
	case filter.And:
		return s.join(expr, ` AND `)
	case filter.Or:
		return s.join(expr, ` OR `)
	case filter.Test:
		return s.test(expr)
	default:
		return `true`
	}
}

func (s *statement) join(terms []filter.Expr, operator string) string {
	conditions := make([]string, len(terms))
	for i, term := range terms {
		conditions[i] = s.matches(term)
	}
	return `(` + strings.Join(conditions, operator) + `)`
}

func (s *statement) test(test filter.Test) string {
	d := s.dialect
	path := d.bindPath(s, test.Path)
	var condition string
	alike := test.Values // values of the types that the field may have
	switch test.Op {
	case filter.HasField:
		if test.Not {
			return d.typeOf(path) + ` IS NULL`
		}
		return d.typeOf(path) + ` IS NOT NULL`
	case filter.Equal, filter.In:
		alike = withBooleans(test.Values)
		condition = d.isIn(s, path, alike)
	case filter.Contains:
		alike, condition = []any{[]any{}}, d.contains(s, path, withBooleans(test.Values))
	case filter.Glob:
		pattern, _ := test.Values[0].(string)
		condition = d.glob(s, path, strings.ToValidUTF8(pattern, "\uFFFD"))
	default:
		condition = d.compare(s, path, orderOperators[test.Op], test.Values[0])
	}
	if condition = `(` + condition + `)`; test.Not {
		condition = `NOT ` + condition
	}
	types := make([]string, len(alike))
	for i, value := range alike {
		types[i] = d.typeNames(value)
	}
	slices.Sort(types)
	return `(` + condition + ` AND ` + d.typeOf(path) + ` IN (` + strings.Join(slices.Compact(types), `, `) + `))`
}

// withBooleans adds what the numbers 1 and 0 also stand for.
func withBooleans(values []any) []any {
	all := slices.Clone(values)
	for _, value := range values {
		if value == 1.0 || value == 0.0 {
			all = append(all, value == 1.0)
		}
	}
	return all
}

// bindJSON binds a filter's literals as text, so that the engine reads them just as it read the fields.
func (s *statement) bindJSON(value any) string {
	text, _ := json.Marshal(value) // strings, finite numbers and booleans never fail
	return s.bind(string(text))
}

// searchableFields returns metadata as JSON that both engines read alike: each key once, numbers
// as 64-bit floats, no NUL character, and nothing deeper than a filter can look.
func searchableFields(metadata []byte) (string, error) {
	decoder := json.NewDecoder(bytes.NewReader(metadata))
	decoder.UseNumber()
	var fields map[string]any
	if err := decoder.Decode(&fields); err != nil {
		return "", refusal(ErrBadVector, "its metadata must be a JSON object")
	}
	text, err := json.Marshal(searchable(fields, 0))
	return string(text), err
}

func searchable(value any, depth int) any {
	if depth > filter.MaxDepth+1 { // CONTAINS looks one step past its path
		return nil
	}
	switch value := value.(type) {
	case string:
		return strings.ReplaceAll(value, "\x00", "\uFFFD")
	case json.Number:
		number, _ := value.Float64() // infinite if out of range
		return max(-math.MaxFloat64, min(number, math.MaxFloat64))
	case []any:
		for i, element := range value {
			value[i] = searchable(element, depth+1)
		}
	case map[string]any:
		for key, field := range value {
			if value[key] = searchable(field, depth+1); strings.Contains(key, "\x00") {
				delete(value, key)
			}
		}
	}
	return value
}
