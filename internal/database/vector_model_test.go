package database

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/vector/filter"
)

func TestQueriesAgreeWithAPlainEvaluation(t *testing.T) {
	onEachVectorEngine(t, func(t *testing.T, url string) {
		ctx, v, g := t.Context(), open(t, url).Vectors("shop"), generator{rand.New(rand.NewPCG(1, 2))}
		matched := 0
		for _, similarity := range []Similarity{Cosine, Euclidean, DotProduct} {
			must(v.CreateIndex(ctx, string(similarity), 5, similarity))
			n, vectors, fields := v.Namespace(string(similarity), ""), make([]Vector, 120), map[string]any{}
			for i := range vectors {
				if vectors[i] = point(key(i), g.valuesFor(similarity, 5)...); i > 0 {
					fields[key(i)] = g.object(2)
					vectors[i].Metadata = must(json.Marshal(fields[key(i)]))
				}
			}
			require.NoError(t, n.Upsert(ctx, vectors...))

			for range 250 {
				query := VectorQuery{Values: g.valuesFor(similarity, 5), TopK: pick(g, 3, 200, 200), Filter: g.filter(2)}
				want := map[string]float64{}
				var best []float64
				for _, v := range vectors {
					if evaluate(query.Filter, fields[v.ID]) {
						want[v.ID] = plainScore(similarity, v.Values, query.Values)
						best = append(best, -want[v.ID])
					}
				}
				slices.Sort(best)
				about := fmt.Sprintf("%s %#v", similarity, query.Filter)
				hits, err := n.Query(ctx, query)
				require.NoError(t, err, about)
				require.Equal(t, min(len(best), query.TopK), len(hits), about)
				for i, hit := range hits {
					score, ok := want[hit.ID]
					require.True(t, ok, "%s found %v", about, fields[hit.ID])
					require.InDelta(t, score, hit.Score, 1e-5, about)
					require.InDelta(t, -best[i], hit.Score, 1e-5, about)
				}
				matched += min(len(hits), 1)
			}
		}
		require.Greater(t, matched, 300, "most filters should match something")
	})
}

func TestTheLargestFilterRuns(t *testing.T) {
	onEachVectorEngine(t, func(t *testing.T, url string) {
		n := open(t, url).Vectors("shop").Namespace("docs", "")
		nested := strings.Repeat(`{"a":`, filter.MaxDepth) + `[1e999, "x"]` + strings.Repeat(`}`, filter.MaxDepth)
		require.NoError(t, n.Upsert(t.Context(), Vector{ID: "a", Values: []float32{1}, Metadata: []byte(nested)}))
		text := strings.Repeat("(b CONTAINS 1 OR ", filter.MaxDepth) + strings.Repeat("b != 0 OR ", filter.MaxTests-filter.MaxDepth-1) +
			"a" + strings.Repeat(".a", filter.MaxDepth-1) + " CONTAINS 'x'" + strings.Repeat(")", filter.MaxDepth)
		require.Len(t, must(n.Query(t.Context(), VectorQuery{Values: []float32{1}, TopK: 1, Filter: must(filter.Parse(text))})), 1)
	})
}

type generator struct{ *rand.Rand }

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

var fieldKeys = []string{"a", "A", "b-#", "0"}

func (g generator) values(dimension int) []float32 {
	values := make([]float32, dimension)
	if g.IntN(30) > 0 {
		for i := range values {
			values[i] = float32(g.NormFloat64())
		}
	}
	return values
}

// valuesFor is values that an index with the similarity takes.
func (g generator) valuesFor(similarity Similarity, dimension int) []float32 {
	values, norm := g.values(dimension), 0.0
	for _, value := range values {
		norm = math.Hypot(norm, float64(value))
	}
	for i := 0; similarity == DotProduct && i < dimension; i++ {
		values[i] /= float32(max(norm, 1))
	}
	return values
}

func (g generator) number() float64 {
	return pick(g, 0, 1, -1, 2, 0.1, 1.5, 1e21, 1e-7, 1234567890123456789, -math.MaxFloat64)
}

func (g generator) literal() any {
	return pick[any](g, g.number(), g.number(), g.IntN(2) == 0, g.text(), g.text(), pick(g, "1", "true", "[]", "{}", `'; DROP TABLE vectors; -- $1 "<`))
}

func (g generator) text() (text string) {
	for range g.IntN(3) {
		text += pick(g, "a", "b", "B", "é", "😀", "\n", `\`, "]", "-", "^", ".", "%")
	}
	return text
}

func (g generator) pattern() (pattern string) {
	for range 1 + g.IntN(3) {
		pattern += pick(g, "*", "*", "?", g.text(), "[", "[a-é]", "[^a]", "[]a]", "[b-a]", "[a-]", "[]-a]", "[B-a-é]", "["+g.text()+"]")
	}
	return pattern
}

func (g generator) value(depth int) any {
	switch kind := g.IntN(10); {
	case kind == 0:
		return nil
	case kind <= 2 && depth > 0:
		array := make([]any, g.IntN(4))
		for i := range array {
			array[i] = g.value(depth - 1)
		}
		return array
	case kind == 3 && depth > 0:
		return g.object(depth - 1)
	}
	return g.literal()
}

func (g generator) object(depth int) map[string]any {
	object := map[string]any{}
	for range 5 {
		object[pick(g, fieldKeys...)] = g.value(depth)
	}
	return object
}

func (g generator) filter(depth int) filter.Expr {
	if kind := g.IntN(8); kind == 0 && depth > 0 {
		return filter.And{g.filter(depth - 1), g.filter(depth - 1)}
	} else if kind == 1 && depth > 0 {
		return filter.Or{g.filter(depth - 1), g.filter(depth - 1)}
	}
	test := filter.Test{Path: filter.Path{{Key: pick(g, fieldKeys...)}}, Not: g.IntN(3) == 0, Values: []any{g.literal()}}
	for g.IntN(4) == 0 {
		test.Path = append(test.Path, pick(g, filter.Step{Key: pick(g, fieldKeys...)}, filter.Step{Index: g.IntN(4) - 2}))
	}
	switch test.Op = pick(g, filter.Equal, filter.In, filter.Contains, filter.Glob, filter.Glob, filter.HasField, filter.Less); test.Op {
	case filter.In:
		test.Values = append(test.Values, g.literal(), g.literal())
	case filter.Glob:
		test.Values = []any{g.pattern()}
	case filter.Less:
		test.Op, test.Not, test.Values = pick(g, filter.Less, filter.LessOrEqual, filter.Greater, filter.GreaterOrEqual), false, []any{g.number()}
	}
	return test
}

func plainScore(similarity Similarity, a, b []float32) float64 {
	var dot, aa, bb float64
	for i := range a {
		x, y := float64(a[i]), float64(b[i])
		dot, aa, bb = dot+x*y, aa+x*x, bb+y*y
	}
	switch {
	case similarity == Euclidean:
		return 1 / (1 + aa + bb - 2*dot)
	case similarity == Cosine && dot != 0:
		dot /= math.Sqrt(aa * bb)
	}
	return (1 + dot) / 2
}

func evaluate(expr filter.Expr, fields any) bool {
	switch expr := expr.(type) {
	case filter.And:
		return evaluate(expr[0], fields) && evaluate(expr[1], fields)
	case filter.Or:
		return evaluate(expr[0], fields) || evaluate(expr[1], fields)
	}
	test := expr.(filter.Test)
	field, exists := follow(test.Path, fields)
	var fits, holds bool
	switch test.Op {
	case filter.HasField:
		fits, holds = true, exists
	case filter.Equal, filter.In:
		fits, holds = equalsAny(field, test.Values)
	case filter.Contains:
		array, isArray := field.([]any)
		fits, holds = isArray, slices.ContainsFunc(array, func(element any) bool { _, equal := equalsAny(element, test.Values); return equal })
	case filter.Glob:
		text, isText := field.(string)
		fits, holds = isText, globMatches([]rune(test.Values[0].(string)), []rune(text))
	default:
		number, isNumber := field.(float64)
		fits, holds = isNumber, strings.Contains(string(test.Op), []string{"<", "=", ">"}[1+cmp.Compare(number, test.Values[0].(float64))])
	}
	return fits && holds != test.Not
}

func follow(path filter.Path, value any) (_ any, exists bool) {
	for _, step := range path {
		object, _ := value.(map[string]any)
		array, _ := value.([]any)
		if step.Key != "" {
			value, exists = object[step.Key]
		} else if exists = -len(array) <= step.Index && step.Index < len(array); exists {
			value = array[(step.Index+len(array))%len(array)]
		}
		if !exists {
			return nil, false
		}
	}
	return value, true
}

func equalsAny(field any, literals []any) (sameType, equal bool) {
	for _, literal := range literals {
		if _, isBoolean := field.(bool); isBoolean && (literal == 0.0 || literal == 1.0) {
			literal = literal == 1.0
		}
		if reflect.TypeOf(field) == reflect.TypeOf(literal) {
			sameType, equal = true, equal || field == literal
		}
	}
	return sameType, equal
}

func globMatches(pattern, text []rune) bool {
	switch {
	case len(pattern) == 0:
		return len(text) == 0
	case pattern[0] == '*':
		return globMatches(pattern[1:], text) || (len(text) > 0 && globMatches(pattern, text[1:]))
	case len(text) == 0:
		return false
	case pattern[0] != '[':
		return (pattern[0] == '?' || pattern[0] == text[0]) && globMatches(pattern[1:], text[1:])
	}
	set, negated := strings.CutPrefix(string(pattern[1:]), "^")
	var member bool
	var low rune // of a range that may follow
	for i, runes := 0, []rune(set); i < len(runes); i++ {
		switch r := runes[i]; {
		case r == ']' && i > 0:
			return member != negated && globMatches(runes[i+1:], text[1:])
		case r == '-' && low != 0 && i+1 < len(runes) && runes[i+1] != ']':
			i++
			member, low = member || (low <= text[0] && text[0] <= runes[i]), 0
		default:
			if member = member || r == text[0]; r != ']' {
				low = r
			}
		}
	}
	return false
}
