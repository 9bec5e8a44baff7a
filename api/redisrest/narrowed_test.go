package redisrest_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

const (
	resetLimit    = "54bd274ddc59fb3be0f42deee2f64322a10e2b50"
	outsidePrefix = `NOPERM this token may use only keys that begin with "cart:"`
)

// withNarrowed returns an endpoint for a token that may do anything, and for one with scopes.
func withNarrowed(t *testing.T, base, scopes string) (whole, narrowed endpoint) {
	app, settings := testkit.App(t), rig.Settings{}
	if base == "/cache" {
		settings = withCache(t)
	}
	secret := auth.GenerateSecret(app)
	settings["HTTP_TOKENS"] = fmt.Sprintf("%s:%s,%[1]s:%[3]s:%s", app, auth.GenerateSecret(app), secret, scopes)
	r := rig.New(t, settings)
	return endpoint{r.Client, t, base}, endpoint{r.As(secret), t, base}
}

func TestAPrefixBindsKeysAndListings(t *testing.T) {
	t.Parallel()
	for _, base := range []string{"/redis", "/cache"} {
		t.Run(base[1:], func(t *testing.T) {
			t.Parallel()
			whole, e := withNarrowed(t, base, "prefix=cart:")
			whole.run("MSET", "user:1", "ada", "cart", "short", "Cart:1", "capital", "cart:1", "tea").OK()
			e.run("SET", "cart:2", "user:1").OK()

			for _, command := range [][]any{
				{"GET", "user:1"}, {"GET", "cart"}, {"GET", "Cart:1"}, {"GET", ""}, {"DEL", "cart:1", "user:1"},
				{"MSET", "cart:1", "a", "user:1", "b"}, {"RENAME", "cart:1", "user:1"}, {"COPY", "user:1", "cart:3"},
				{"ZUNIONSTORE", "user:1", 1, "cart:z"}, {"ZUNIONSTORE", "cart:z", 2, "cart:y", "user:1"},
			} {
				e.run(command...).Refused(400, outsidePrefix)
			}
			e.send("/multi-exec", [][]any{{"DEL", "cart:1"}, {"DEL", "user:1"}}).Refused(400, "nothing was run")
			replies := e.pipeline([]any{"GET", "user:1"}, []any{"GET", "cart:1"})
			assert.Contains(t, replies[0]["error"], outsidePrefix)
			assert.Equal(t, "tea", replies[1]["result"])

			assert.Equal(t, []any{"cart:1", "cart:2"}, e.result("KEYS", "*"))
			assert.Equal(t, []any{"cart:1"}, e.result("KEYS", "*:1"))
			assert.Empty(t, e.result("KEYS", "user:*"))
			assert.ElementsMatch(t, []any{"cart:1", "cart:2"}, e.result("SCAN", 0, "COUNT", 1000).([]any)[1])
			assert.ElementsMatch(t, []any{"cart:1", "cart:2"}, e.result("SCAN", 0, "COUNT", 1000, "TYPE", "string").([]any)[1])
			assert.EqualValues(t, 2, e.result("DBSIZE"))
			assert.EqualValues(t, 5, whole.result("DBSIZE"))
			assert.Equal(t, "ada", whole.result("GET", "user:1"))
		})
	}
}

func TestAPrefixBindsTheKeysThatScriptsBuild(t *testing.T) {
	t.Parallel()
	whole, e := withNarrowed(t, "/redis", "prefix=cart:")
	whole.run("SET", "user:1", 1).OK()

	e.run("EVALSHA", fixedLimit, 1, "cart:ada", 5, 3600_000, 1).OK()
	e.run("EVALSHA", fixedLimit, 2, "cart:ada", "", 5, 3600_000, 1).OK()
	e.run("EVALSHA", fixedLimit, 1, "user:1", 5, 3600_000, 1).Refused(400, outsidePrefix)
	e.run("EVALSHA", fixedLimit, 2, "cart:ada", "user:1", 5, 3600_000, 1).Refused(400, outsidePrefix)
	e.run("EVALSHA", countByEvent, 1, "cart:events", 0, 3600_000, 2).OK()
	e.run("EVALSHA", countByEvent, 1, "user", 1, 3600_000, 1).Refused(400, outsidePrefix)

	e.run("EVALSHA", resetLimit, 1, "*", "null").OK()
	assert.Equal(t, []any{"user:1"}, whole.result("KEYS", "*"))
}

func TestAPrefixBindsAnUpdateOfTheDenyList(t *testing.T) {
	t.Parallel()
	_, e := withNarrowed(t, "/redis", "prefix=cart:")
	disable := func(stem string) *rig.Reply {
		all, fetched := stem+":denyList:all", stem+":denyList:ipDenyList"
		return e.send("/multi-exec", [][]any{{"sdiffstore", all, all, fetched}, {"del", fetched}, {"set", stem + ":ipDenyListStatus", "disabled"}})
	}

	disable("cart").OK()
	disable("user").Refused(400, outsidePrefix)
}

func TestATokenUsesOnlyTheCommandsThatItNames(t *testing.T) {
	t.Parallel()
	_, e := withNarrowed(t, "/redis", "commands=set+GET")

	e.Get("/redis/sEt/k/v").OK()
	for _, command := range [][]any{{"del", "k"}, {"KEYS", "*"}, {"DBSIZE"}, {"EVALSHA", resetLimit, 1, "*", "null"}} {
		e.run(command...).Refused(400, "NOPERM this token's commands do not include")
	}
	e.send("/multi-exec", [][]any{{"SET", "k", "other"}, {"DEL", "k"}}).Refused(400, `"DEL"`)
	assert.Equal(t, "v", e.result("GET", "k"))
}
