package redisrest_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

// Scripts of @upstash/ratelimit.
const (
	fixedLimit     = "b2efc02798c8e9b471a10f9b1d5745db89923ff3"
	fixedRemaining = "823cb2a5a902d69681244f5e28e5ebb8f2a89edd"
	countByEvent   = "889f06ad27a40aed3d1ed1fea1d75a2fc556c335"
)

func TestRepliesHaveRedisShapes(t *testing.T) {
	t.Parallel()
	onBothInstances(t, func(_ *testing.T, e endpoint) {
		e.answers("", nil, `["pInG"]`, `{"result":"PONG"}`)
		e.answers("/", nil, `["get","k"]`, `{"result":null}`)
		e.answers("/pipeline", nil, `[]`, `[]`)
		e.answers("/pipeline", nil, `[["set","k",""],["set","k","v","nx"],["mget","none","k","none"],["hgetall","h"],["keys","h*"]]`,
			`[{"result":"OK"},{"result":null},{"result":[null,"",null]},{"result":[]},{"result":[]}]`)
		e.answers("/multi-exec", nil, `[["hset","h","f",1],["hgetall","h"],["zadd","z",1.5,"m"],["zscore","z","m"],["ttl","none"]]`,
			`[{"result":1},{"result":["f","1"]},{"result":1},{"result":"1.5"},{"result":-2}]`)
	})
}

func TestAPathIsFollowedByTheBodyAndThenTheQuery(t *testing.T) {
	t.Parallel()
	onBothInstances(t, func(t *testing.T, e endpoint) {
		e.Get(e.base + "/set/a%2Fb+c/one%20two/EX/600").OK()
		assert.Equal(t, "one two", e.result("GET", "a/b+c"))
		assert.InDelta(t, 600, e.result("TTL", "a/b+c"), 60)

		e.Do(http.MethodPut, e.base+"/set/k/?EX=600&NX", nil, `{"a": 1}`).OK()
		assert.Equal(t, `{"a": 1}`, e.Get(e.base + "/get/k").Object()["result"])
		assert.InDelta(t, 600, e.result("TTL", "k"), 60)

		e.Get(e.base+"/set/k/v?EX=%zz").Refused(400, "query")
	})
}

func TestTheTokenMayBeInTheQuery(t *testing.T) {
	t.Parallel()
	e := newEndpoint(t)
	anonymous := e.As("")

	anonymous.Get("/redis/set/k?_token=" + e.Token + "&v").OK()
	assert.Equal(t, "v", anonymous.Post("/redis?_token="+e.Token, nil, `["get","k"]`).Object()["result"])
	anonymous.Get("/redis/get/k?_token=wrong").Refused(401, "invalid token")
	anonymous.Get("/redis/get/k").Refused(401, "no token")
}

func TestArgumentsKeepTheirText(t *testing.T) {
	t.Parallel()
	e := newEndpoint(t)
	for _, text := range []string{"1000000", "12345678901234567890", "1.50", "1e3", "-0", "true", "null"} {
		e.answers("/pipeline", nil, `[["set","k",`+text+`],["get","k"]]`, `[{"result":"OK"},{"result":"`+text+`"}]`)
	}
}

func TestCountersKeepAllSixtyFourBits(t *testing.T) {
	t.Parallel()
	onBothInstances(t, func(_ *testing.T, e endpoint) {
		e.answers("", nil, `["incrby","odd",9007199254740993]`, `{"result":9007199254740993}`)
		e.answers("", nil, `["decrby","odd",2]`, `{"result":9007199254740991}`)
		e.answers("", nil, `["hincrby","h","f",-9223372036854775807]`, `{"result":-9223372036854775807}`)
		e.answers("/pipeline", nil, `[["set","n",9223372036854775806],["incr","n"]]`, `[{"result":"OK"},{"result":9223372036854775807}]`)
		e.run("INCR", "n").Refused(400, "overflow")
	})
}

func TestBase64CoversStringsAtEveryDepthAndNothingElse(t *testing.T) {
	t.Parallel()
	e, base64 := newEndpoint(t), rig.Header{"Upstash-Encoding": "base64"}

	e.answers("/pipeline", base64, `[["set","k","OK"],["mget","k","none"],["ping"],["exists","k"],["scan",0]]`,
		`[{"result":"OK"},{"result":["T0s=",null]},{"result":"UE9ORw=="},{"result":1},{"result":["MA==",["aw=="]]}]`)
	e.Post("/redis", base64, `["incr","k"]`).Refused(400, "not an integer")
	assert.Contains(t, e.Post("/redis/pipeline", base64, `[["incr","k"]]`).List()[0]["error"], "not an integer")

	e.Post("/redis/set/binary", nil, "\xff\x00").OK()
	e.answers("", base64, `["get","binary"]`, `{"result":"/wA="}`)
	assert.Equal(t, "\uFFFD\x00", e.result("GET", "binary"))
}

func TestAMalformedRequestIsToldWhy(t *testing.T) {
	t.Parallel()
	e := newEndpoint(t)
	for body, cause := range map[string]string{
		`["get"`:                "not valid JSON",
		`{"get":"k"}`:           "JSON object",
		`[]`:                    "has a name",
		`["get"]`:               "wrong number of arguments",
		`["set","k",{}]`:        "argument 2",
		`["scan","x"]`:          "invalid cursor",
		`["scan",0,"count",0]`:  "COUNT",
		`["scan",0,"withtype"]`: "WITHTYPE",
		`["script","flush"]`:    "only SCRIPT LOAD",
		`["evalsha","abc",0]`:   "NOSCRIPT",
		`["eval","return 1",0]`: "e0e1f9fabfc9d4800c877a703b823ac0578ff8db",
		`["move","k",1]`:        `"MOVE" is not on duepost's allow-list`,
	} {
		e.Post("/redis", nil, body).Refused(400, cause)
	}
	e.Post("/redis/pipeline", nil, `[["ping"],["get",[]]]`).Refused(400, "command 1")
}

func TestAPipelinesEntryFailsAlone(t *testing.T) {
	t.Parallel()
	onBothInstances(t, func(t *testing.T, e endpoint) {
		results := e.pipeline([]any{"INCR", "n"}, []any{"FLUSHALL"}, []any{"HGETALL", "n"}, []any{"KEYS", "*"}, []any{"INCR", "n"})

		require.Equal(t, []any{1.0, nil, nil, []any{"n"}, 2.0}, rig.Column(results, "result"))
		assert.Contains(t, results[1]["error"], "FLUSHALL")
		assert.Contains(t, results[2]["error"], "WRONGTYPE")
	})
}

func TestATransactionIsRefusedWholeButNeverRolledBack(t *testing.T) {
	t.Parallel()
	onBothInstances(t, func(t *testing.T, e endpoint) {
		for _, refused := range [][]any{{"FLUSHALL"}, {"KEYS", "*"}, {"SCAN", 0}, {"EVAL", "return 1", 0}} {
			e.send("/multi-exec", [][]any{{"INCR", "n"}, refused}).Refused(400, "command 1; nothing was run")
		}

		results := e.send("/multi-exec", [][]any{{"INCR", "n"}, {"HGETALL", "n"}, {"INCR", "n"}}).List()
		require.Equal(t, []any{1.0, nil, 2.0}, rig.Column(results, "result"))
		assert.Contains(t, results[1]["error"], "WRONGTYPE")
	})
}

func TestAReadTokenReadsOnlyKeysThatItNames(t *testing.T) {
	t.Parallel()
	app := testkit.App(t)
	read, publish := auth.GenerateSecret(app), auth.GenerateSecret(app)
	tokens := fmt.Sprintf("%s:%s,%[1]s:%[3]s:read,%[1]s:%[4]s:publish", app, auth.GenerateSecret(app), read, publish)
	r := rig.New(t, withCache(t), rig.Settings{"HTTP_TOKENS": tokens})

	for _, base := range []string{"/redis", "/cache"} {
		reader := endpoint{r.As(read), t, base}
		endpoint{r.Client, t, base}.run("SET", "k", "v").OK()
		for _, command := range [][]any{{"SET", "k", "w"}, {"DEL", "k"}, {"GETDEL", "k"}, {"GETEX", "k", "PX", 1}, {"EXPIRE", "k", 0}, {"KEYS", "*"}, {"SCAN", 0}} {
			reader.run(command...).Refused(400, "NOPERM")
		}
		assert.Equal(t, "v", reader.result("GET", "k"))
		r.As(publish).Get(base+"/get/k").Refused(403, "kv scope")
	}

	reader := endpoint{r.As(read), t, "/redis"}
	reader.run("EVALSHA", fixedLimit, 1, "limit", 5, 1000, 1).Refused(400, "NOPERM")
	assert.Equal(t, []any{5.0, 5.0}, reader.result("EVALSHA", fixedRemaining, 1, "limit", 5))
}

func TestTheCacheIsApartAndHoldsNoLimits(t *testing.T) {
	t.Parallel()
	durable := newEndpoint(t, withCache(t))
	cache := endpoint{durable.Client, t, "/cache"}

	durable.run("SET", "k", "v").OK()
	assert.Nil(t, cache.result("GET", "k"))
	cache.run("EVALSHA", fixedLimit, 1, "limit", 5, 1000, 1).Refused(400, "use /redis")
	newEndpoint(t).Get("/cache/get/k").Refused(503, "CACHE_REDIS_URL")
}
