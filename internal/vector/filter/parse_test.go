package filter

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParse(t *testing.T) {
	a := Path{{Key: "a"}}
	has := Test{Path: a, Op: HasField}
	for text, want := range map[string]Expr{
		" \r\n":                       nil,
		"a=-1.5e2":                    Test{a, Equal, false, []any{-150.0}},
		`a != 'it\'s \\ \d "OR"'`:     Test{a, Equal, true, []any{`it's \ \d "OR"`}},
		"a\u00a0<= .5":                Test{a, LessOrEqual, false, []any{0.5}},
		`a not in ("x", 1, False)`:    Test{a, In, true, []any{"x", 1.0, false}},
		"a NOT GLOB '*'":              Test{a, Glob, true, []any{"*"}},
		"has contains TRUE":           Test{Path{{Key: "has"}}, Contains, false, []any{true}},
		"HAS NOT FIELD a.b-c[2][#-1]": Test{Path: Path{{Key: "a"}, {Key: "b-c"}, {Index: 2}, {Index: -1}}, Op: HasField, Not: true},

		"has field a or has field a and has field a":     Or{has, And{has, has}},
		"(has field a or has field a) and (has field a)": And{Or{has, has}, has},
	} {
		got, err := Parse(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
}

func TestAMistakeIsNamed(t *testing.T) {
	for text, cause := range map[string]string{
		"a": "expected =", "a = b": `at position 5, found "b"`, "a < 'x'": "a number", "a GLOB 1": "pattern", "a = 'x": "closing quote",
		"a = 1; --": "unexpected ';'", "(a = 1": `")" at the end`, "a = 1)": "or the end", "a IN ()": "a quoted string", "a NOT = 1": "expected GLOB",
		"a..b = 1": "a field", "a[#-0] = 1": "a field", "1 = 1": "a field", "a = 1e999": "too large", "a = '\x00'": "NUL",
		"id = 1234567890123456789": "as a string", "id IN (1, -9007199254740992)": "as a string",

		strings.Repeat(" ", MaxBytes+1):                      "the limit is",
		strings.Repeat("(", MaxDepth+1):                      "deep",
		"a" + strings.Repeat(".a", MaxDepth):                 "deep",
		strings.Repeat("a=1 OR ", MaxTests+1):                "comparisons",
		"a IN (" + strings.Repeat("1,", MaxLiterals+1):       "values",
		"a GLOB '" + strings.Repeat("*", MaxPattern+1) + "'": "pattern",
	} {
		_, err := Parse(text)
		assert.ErrorContains(t, err, "invalid filter", "%.40s", text)
		assert.ErrorContains(t, err, cause, "%.40s", text)
	}
}

func TestAnyTextGivesATreeOrAnError(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	words := strings.Fields(`a a[0] ( ) , = != < 1 'x' ' \ AND OR NOT IN GLOB HAS FIELD`)
	for range 20_000 {
		var text string
		for range 1 + random.IntN(7) {
			text += words[random.IntN(len(words))] + " "
		}
		if expr, err := Parse(text); (expr == nil) == (err == nil) {
			t.Fatalf("%q gave %v and %v", text, expr, err)
		}
	}
}
