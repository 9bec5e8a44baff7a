package sources

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

var sample = variables{
	Body: map[string]any{
		"id": int64(1<<53 + 1), "price": 1.5, "name": "hunter2", "long": strings.Repeat("a", maxMatchedBytes), "null": nil,
		"items": []any{map[string]any{"sku": "a-1"}, map[string]any{"sku": "b-2"}},
	},
	Headers: map[string]any{"x-kind": "big"},
	Query:   map[string]any{"n": "12"},
}

func TestAConditionReadsTheEvent(t *testing.T) {
	for condition, want := range map[string]bool{
		`body.id == 9007199254740993`: true, `body.id == 9007199254740992`: false, `body.id in [1, 9007199254740993]`: true,
		`body.id in [1, 9007199254740992]`: false, `body.price + 1 > 2`: true, `body.missing == true`: false, `body.missing?.deeper == nil`: true,
		`headers["X-Kind"] == "big" && "X-KIND" in headers`: true, `int(query.n) > 10`: true, `body.name matches "^h.*\\d$"`: true,
		`body.name not matches "^h"`: false, `any(body.items, .sku matches "^b")`: true, `body.items[0].sku startsWith "a"`: true,
		`(body.null ?? 3) == 3`: true, `body.missing`: false, `body.items[-1].sku == "b-2"`: true, `len(body.items) == 2 && len(body.name) == 7`: true,
		`body.price * 2 - 1 == 2 && -body.price < 0 && 7 % int(query.n) == 7`: true, `hasPrefix(upper(body.name), "HUN") && trim(body.name, "2") == "hunter"`: true,
		`any(body.items, .price.net > 1 || lower(.sku) == "b-2")`: true, `count(body.items, len(.sku) > 2) == 2`: true, `body.id in ["a", "b"]`: false,
		`body.items.length == 2 && body.name.length == 7 && body.length == nil`: true,
	} {
		got, err := sample.holds(condition)
		assert.NoError(t, err, condition)
		assert.Equal(t, want, got, condition)
	}
}

func TestNilIsFalse(t *testing.T) {
	for condition, want := range map[string]bool{
		`!body.pull_request?.draft`: true, `not body.null`: true, `!!body.missing`: false, `body.missing?.deeper`: false, `!nil`: true,
		`body.missing && true`: false, `body.price > 1 and body.missing`: false, `body.missing || body.price > 1`: true,
		`body.missing or body.null`: false, `!(body.missing ?? body.null)`: true, `body.missing ? false : true`: true,
		`!(body.price > 1 ? body.null : true)`: true, `!headers["X-Missing"]`: true, `any(body.items, .gift)`: false,
		`all(body.items, !.gift)`: true, `none(body.items, .gift?.wrapped)`: true, `count(body.items, .gift) == 0`: true,
	} {
		got, err := sample.holds(condition)
		assert.NoError(t, err, condition)
		assert.Equal(t, want, got, condition)
	}
	_, err := loadCondition(`!len(body)`)
	assert.ErrorContains(t, err, "int", "what can never be a truth is refused")
}

func TestWhatAnEventLacksFailsNoCondition(t *testing.T) {
	for _, missing := range []string{
		"body.missing", "body.null", "body.missing.deeper", "body.missing?.deeper.still", "body.name.deeper", "body.price[0]", "body.items[2]",
		"body.items[-3].sku", "body.items.sku", "body.items[body.id]", "body[body.missing]", "body[0]", "query.missing.deeper", `headers["X-Missing"].a`,
	} {
		for form, want := range map[string]bool{
			`X`: false, `!X`: true, `X == nil`: true, `X == 0`: false, `X != "a"`: true, `X == 1 || body.price > 1`: true, `(X ?? 2) > 1`: true,
			`X > 1`: false, `X <= 1`: false, `1 < X`: false, `X >= "a"`: false, `!(X > 1)`: true, `0 < X < 2`: false, `X > X`: false,
			`X + 1 > 0`: false, `1 + X == nil`: true, `-X < 1`: false, `X * 2 / 3 - 4 == nil`: true, `X % 2 == 0`: false, `2 ** X == nil`: true,
			`int(X) == 0`: false, `int(X) in [0, 1]`: false, `float(X) < 1`: false, `abs(X) >= 0`: false, `string(X) == nil`: true,
			`lower(X) == ""`: false, `upper(trim(X)) != "A"`: true, `lower(X) in ["a"]`: false, `lower(X) contains ""`: false,
			`X startsWith "a"`: false, `X endsWith "a"`: false, `X matches "^"`: false, `hasPrefix(X, "")`: false, `hasSuffix("a", X)`: false,
			`"a" in X`: false, `X in ["a", "b"]`: false, `X not in [1, 2]`: true, `len(X) == 0`: true,
			`any(X, .a)`: false, `all(X, .a)`: true, `none(X, .a)`: true, `one(X, .a)`: false, `count(X, .a) == 0`: true,
		} {
			condition := strings.ReplaceAll(form, "X", missing)
			got, err := sample.holds(condition)
			assert.NoError(t, err, condition)
			assert.Equal(t, want, got, condition)
		}
	}
}

func TestAConditionThatCouldRunLongIsRefused(t *testing.T) {
	for condition, cause := range map[string]string{
		`len(1..99999999) > 0`: "range", `repeat("a", 999999) == ""`: "not allowed", `let a = body; a == 1`: "not allowed|unknown",
		`any(body.items, any([1, 2], # == 1))`: "own item", `any(body.items, # in body.items)`: "own item", `body.name matches body.name`: "in quotes",
		`body.name matches "(a{30}){30}"`: "too large", `body.name matches "("`: "missing closing", `body.name + "a" == ""`: "adds numbers",
		`$env != nil`: "unknown", `limited("a") == "a"`: "not allowed", `bdy.a == 1`: "unknown", `body.a() == 1`: "not allowed", `1 + 2`: "bool",
		`query.n == 12`: "is text", `1 < headers["X-Kind"]`: "is text", `query.n in [1, 2]`: "is text", `query.debug == true`: "is text",
		strings.Repeat("!", 300) + "true": "terms", strings.Repeat(" ", MaxConditionBytes) + "true": "longer",
	} {
		_, err := loadCondition(condition)
		assert.Regexp(t, cause, err, condition)
	}
}

func TestAConditionThatFailsShowsNothingOfTheEvent(t *testing.T) {
	for _, condition := range []string{
		`int(body.name) == 1`, `float(body.name) == 1`, `body.name > 1`, `body.long matches "b"`, `body.name + body.name == body.name`,
		`body.name`, `abs(body.name) == 1`, `lower(body.items) == "a"`, `body.price contains body.name`,
	} {
		got, err := sample.holds(condition)
		if assert.False(t, got, condition); assert.Error(t, err, condition) {
			assert.NotContains(t, err.Error(), "hunter2", condition)
		}
	}
}

func TestAConditionThatFailsSaysWhatToWrite(t *testing.T) {
	for condition, advice := range map[string]string{
		`body.name`: "!= nil", `body.items && true`: "!= nil", `!body.price`: "!= nil", `body.items contains "a"`: "in list", `lower(body.id) == "1"`: "not text",
	} {
		_, err := sample.holds(condition)
		assert.ErrorContains(t, err, advice, condition)
	}
}

func TestAPatternMatchesAsItsRegularExpressionDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func(letters string) string {
		picked := make([]byte, random.IntN(6))
		for i := range picked {
			picked[i] = letters[random.IntN(len(letters))]
		}
		return string(picked)
	}
	for range 3000 {
		pattern, eventType := text("a.?**"), text("aa.?")
		want := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(eventType)
		assert.Equal(t, want, matchesType(pattern, eventType), "%q on %q", pattern, eventType)
	}
}
