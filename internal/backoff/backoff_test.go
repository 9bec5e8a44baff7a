package backoff_test

import (
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/backoff"
)

const (
	firstDefault  = 12182 * time.Millisecond
	secondDefault = 148413 * time.Millisecond
)

var now = time.Date(2027, time.January, 1, 0, 0, 0, 0, time.UTC)

type waitCase struct {
	expression string
	retried    int
	want       time.Duration
}

var defaultWaits = []waitCase{
	{"not arithmetic", 0, firstDefault},
	{"", 0, firstDefault},
	{" \t", 1, secondDefault},
	{"", 2, 30*time.Minute + 8042*time.Millisecond},
	{"", 3, 6*time.Hour + 7*time.Minute + 6466*time.Millisecond},
	{"", 4, 24 * time.Hour},
	{"", math.MaxInt, 24 * time.Hour},

	// Nonsense on a later retry falls back to the default.
	{"1000 - retried * 2000", 1, secondDefault},
	{"sqrt(-retried)", 1, secondDefault},
	{"-1 / (retried - 1)", 1, secondDefault},
}

var waits = []waitCase{
	{"0", 5, 0},
	{"1000", 5, time.Second},
	{"1000 * (1 + retried)", 2, 3 * time.Second},
	{" POW(2, Retried) * 1e3\r\n", 3, 8 * time.Second},
	{"2 ^ retried + 2 ** retried", 3, 16 * time.Millisecond},
	{"7 / 2 * 1000", 0, 3500 * time.Millisecond},
	{"+10 - -retried % 3", 5, 12 * time.Millisecond},
	{"max(10, 20, min(retried * 100, 250))", 3, 250 * time.Millisecond},
	{"floor(1.9) + ceil(1.1) * 10 + round(2.5) * 100", 0, 321 * time.Millisecond},
	{"sqrt(abs(-16)) * exp(1) * 1000", 0, 10873 * time.Millisecond},

	// Too large is clamped.
	{"pow(10,30)", 0, backoff.MaxExpressionWait},
	{"9223372036854775807 * 2", 0, backoff.MaxExpressionWait},
	{"exp(retried * 1000)", 1, backoff.MaxExpressionWait},
}

var refusals = map[string]string{
	"0/0":               "not a number",
	"1 % 0":             "not a number",
	"-1":                "negative",
	"1/0":               "infinite",
	"1000 / retried":    "infinite",
	"5s":                "gives milliseconds",
	"(1 + 2":            "gives milliseconds",
	"attempt * 2":       `unknown variable "attempt"`,
	"$env":              "unknown variable",
	"log(2)":            `unknown function "log"`,
	"pow(2)":            "two arguments",
	"abs(1, 2)":         "one argument",
	"max()":             "at least one argument",
	"1000 // 2":         "use only numbers",
	"1..1000000000":     "use only numbers",
	`"1000"`:            "use only numbers",
	"max([1, 2])":       "use only numbers",
	"map(1..9, # * 2)":  "use only numbers",
	`repeat("x", 1e9)`:  "use only numbers",
	"let x = 1; x":      "use only numbers",
	"retried ? 1 : 2":   "use only numbers",
	"not retried":       "use only numbers",
	"Math.pow(2, 1000)": "use only numbers",

	strings.Repeat("1+", backoff.MaxExpressionTerms/2) + "1": "more than 128 terms",
	strings.Repeat("(", backoff.MaxExpressionLength+1):       "longer than 512 bytes",
}

func TestWaitFromExpression(t *testing.T) {
	t.Parallel()
	for _, test := range waits {
		require.NoError(t, backoff.Check(test.expression))
		assert.Equal(t, test.want, backoff.Wait(test.retried, test.expression, nil, now), "%q at %d", test.expression, test.retried)
	}
}

func TestDefaultWaitsAreSpreadOverTheNextQuarter(t *testing.T) {
	t.Parallel()
	for _, test := range defaultWaits {
		var tenths [10]int
		for range 1000 {
			later := backoff.Wait(test.retried, test.expression, nil, now) - test.want
			require.True(t, later >= 0 && later < test.want/4, "%q at %d is %s later", test.expression, test.retried, later)
			tenths[later*10/(test.want/4)]++
		}
		assert.NotContains(t, tenths, 0)
	}
}

func TestCheckNamesTheMistake(t *testing.T) {
	t.Parallel()
	for expression, want := range refusals {
		for range 2 { // The second time may come from the cache.
			err := backoff.Check(expression)
			require.ErrorContains(t, err, want, expression)
			assert.NotContains(t, err.Error(), "\n")
		}
	}
}

func TestWaitFromResponse(t *testing.T) {
	t.Parallel()
	const fromExpression = 7 * time.Second
	tests := []struct {
		headers map[string]string
		want    time.Duration
	}{
		{map[string]string{"Retry-After": "120"}, 2 * time.Minute},
		{map[string]string{"Retry-After": "0"}, 0},
		{map[string]string{"Retry-After": " 1.5 "}, 1500 * time.Millisecond},
		{map[string]string{"Retry-After": "Fri, 01 Jan 2027 00:10:00 GMT"}, 10 * time.Minute},
		{map[string]string{"Retry-After": "Fri, 01 Jan 2027 00:10:00 UTC"}, 10 * time.Minute},
		{map[string]string{"Retry-After": "Thu, 31 Dec 2026 00:00:00 GMT"}, 0},
		{map[string]string{"Retry-After": "86400"}, 24 * time.Hour},
		{map[string]string{"Retry-After": "86401", "X-RateLimit-Reset": "1"}, fromExpression},
		{map[string]string{"Retry-After": "99999999999999999999"}, fromExpression},
		{map[string]string{"Retry-After": "-1"}, fromExpression},
		{map[string]string{"Retry-After": "-1s"}, fromExpression},
		{map[string]string{"Retry-After": "NaN"}, fromExpression},
		{map[string]string{"Retry-After": "soon", "X-RateLimit-Reset": "3"}, 3 * time.Second},
		{map[string]string{"Retry-After": "2", "X-RateLimit-Reset": "3"}, 2 * time.Second},
		{map[string]string{"X-RateLimit-Reset": "3", "X-RateLimit-Reset-Requests": "6m5s"}, 3 * time.Second},
		{map[string]string{"X-RateLimit-Reset-Requests": "6m5s", "X-RateLimit-Reset-Tokens": "20ms"}, 365 * time.Second},
		{map[string]string{"X-RateLimit-Reset-Tokens": "20ms"}, 20 * time.Millisecond},
	}
	for _, test := range tests {
		response := http.Header{}
		for name, value := range test.headers {
			response.Set(name, value)
		}
		assert.Equal(t, test.want, backoff.Wait(0, "7000", response, now), test.headers)
	}
}

func FuzzWait(f *testing.F) {
	for _, test := range slices.Concat(waits, defaultWaits) {
		f.Add(test.expression, test.retried, "")
	}
	for expression := range refusals {
		f.Add(expression, 0, "Fri, 01 Jan 2027 00:10:00 GMT")
	}
	f.Fuzz(func(t *testing.T, expression string, retried int, retryAfter string) {
		wait := backoff.Wait(retried, expression, http.Header{"Retry-After": {retryAfter}}, now)
		require.GreaterOrEqual(t, wait, time.Duration(0))
		require.LessOrEqual(t, wait, backoff.MaxExpressionWait)
		if backoff.Check(expression) != nil {
			require.GreaterOrEqual(t, backoff.Wait(0, expression, nil, now), firstDefault, "a refused expression retries quickly")
		}
	})
}

func BenchmarkCheck(b *testing.B) {
	for b.Loop() {
		if err := backoff.Check("min(pow(2, retried) * 1000, 60000)"); err != nil {
			b.Fatal(err)
		}
	}
}
