package sources_test

import (
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestAnEventArrivesAsItWasSentAndSetsNoOption(t *testing.T) {
	t.Parallel()
	s, body := newSource(t), "{ \"a\": \"\xff"+strings.Repeat("x", 10_000)+"\" }"
	s.put(github(s.to("/hook?own=1", "headers", rig.Header{"upstash-forward-x-team": "ours"})))
	header := signed(secret, "1", "push", body)
	maps.Copy(header, rig.Header{
		"Upstash-Delay": "1h", "Upstash-Method": "PUT", "Upstash-Forward-X-Evil": "1", "Upstash_Signature": "forged", "Upstash-Schedule-Id": "forged",
		"Duepost-Source": "forged", "Duepost-Colour": "red", "X-Forwarded-Host": "evil", "Connection": "X-Hop", "X-Hop": "1", "X-Original-Uri": s.path,
		"X-Team": "theirs", "X-Latin": "caf\xe9", "X-Huge": strings.Repeat("h", 40_000), "Authorization": "Basic c2VzYW1l",
	})
	const query = "upstash-delay=1h&qstash_token=x&a=%zz;b&&c=|"

	s.As("").Post(s.path+"?"+query, header, body).OK()

	got := s.receiver.Next()
	assert.Equal(t, []string{"POST", "/hook?own=1&" + query, body}, []string{got.Method, got.Target, string(got.Body)})
	for name, want := range (rig.Header{
		"Duepost-Source": "s", "Duepost-Event-Type": "push", "X-Team": "ours", "X-Latin": "caf\xe9", "Content-Type": "application/json",
		"Authorization": "Basic c2VzYW1l", "X-Hub-Signature-256": header["X-Hub-Signature-256"],
	}) {
		assert.Equal(t, []string{want}, got.Header.Values(name), name)
	}
	for name := range strings.FieldsSeq("Upstash-Delay X-Evil Upstash_Signature Upstash-Schedule-Id Duepost-Colour X-Forwarded-Host X-Hop X-Original-Uri X-Huge") {
		assert.Empty(t, got.Header.Values(name), name)
	}
	assert.NotEmpty(t, got.Header.Get("Upstash-Signature"))
	assert.NotContains(t, fmt.Sprint(s.made()), "c2VzYW1l")

	s.Publish(s.receiver.URL, rig.Header{"Upstash-Forward-Duepost-Source": "forged"}, "")
	assert.Empty(t, s.receiver.Next().Header.Values("Duepost-Source"))
}

func TestEveryMatchingRouteGetsAMessage(t *testing.T) {
	t.Parallel()
	s := newSource(t)
	s.Post("/v2/topics/g/endpoints", nil, `{"endpoints": [{"url": "`+s.receiver.URL+`/g1"}, {"url": "`+s.receiver.URL+`/g2"}]}`).OK()
	s.Do("PATCH", "/v2/topics/g", nil, `{"headers": {"Upstash-Retries": "7", "Content-Type": "text/plain"}}`).OK()
	issues := []string{"issue*"}
	s.put(github(
		s.to("/missing", "events", issues, "when", "body.no.such > 1"),
		s.to("/id", "events", issues, "when", `body.id == 9007199254740993 && headers["X-GitHub-Event"] == "issues"`, "headers", rig.Header{"Upstash-Queue-Name": "q"}),
		s.to("/near", "events", issues, "when", "body.id == 9007199254740992"),
		rig.Object{"destination": "g", "events": issues},
	))

	s.send("1", "issues", `{"id": 9007199254740993}`).OK()
	s.send("2", "push", `{}`).OK()

	retries := map[any]any{}
	for _, m := range s.made() {
		retries[strings.TrimPrefix(m["url"].(string), s.receiver.URL)] = fmt.Sprint(m["maxRetries"], " ", m["eventType"], " ", m["queueName"])
	}
	assert.Equal(t, map[any]any{"/id": "3 issues q", "/g1": "7 issues <nil>", "/g2": "7 issues <nil>"}, retries)
	for _, got := range s.receiver.Await(3) {
		assert.Equal(t, "application/json", got.Header.Get("Content-Type"))
	}
	assert.Subset(t, s.activity(), rig.Object{"stored": 1.0, "unmatched": 1.0, "routeErrors": 0.0})
	metrics := string(s.Get("/metrics").OK().Body)
	assert.Contains(t, metrics, `duepost_source_requests_total{app="`+s.App.Name()+`",outcome="unmatched"} 1`)

	s.put(github(s.to("/all")))
	s.send("2", "push", `{}`).OK()
	assert.Len(t, s.made(), 4, "an event that matched nothing can be sent again")
}

func TestAnEventOnWhichARouteFailsIsKeptAsADeadLetter(t *testing.T) {
	t.Parallel()
	s, body := newSource(t), `{"amount": "many", "note": "`+strings.Repeat("x", 10_000)+`"}`
	s.put(github(s.to("/all"), s.to("/large", "when", "body.amount > 100", "headers", rig.Header{"Upstash-Queue-Name": "q"})))

	s.send("1", "push", body).OK()
	s.send("1", "push", body).OK()
	s.send("2", "push", `{"amount": 101}`).OK()

	var paths []string
	for _, got := range s.receiver.Await(3) {
		paths = append(paths, got.Target)
	}
	assert.ElementsMatch(t, []string{"/all", "/all", "/large"}, paths)
	assert.Subset(t, s.activity(), rig.Object{"stored": 2.0, "duplicates": 1.0, "routeErrors": 1.0})
	assert.Subset(t, s.problems("routeProblems")[0], rig.Object{"route": 2.0, "count": 1.0})
	letters := s.Get("/v2/dlq?sourceName=s").OK().Object()["messages"].([]any)
	require.Len(t, letters, 1)
	letter := letters[0].(rig.Object)
	assert.Contains(t, letter["error"], "route 2 of the source s has an error in its when: invalid operation: string > int")

	s.Post("/v2/dlq/retry?dlqIds="+letter["dlqId"].(string), nil, "").OK()
	retried := s.receiver.Await(4)[3]
	assert.Equal(t, "/large", retried.Target)
	assert.Equal(t, body, string(retried.Body))

	s.put(github(s.to("/all")))
	assert.Empty(t, s.problems("routeProblems"))
}

func TestAnEventThatIsRepeatedMakesOneMessage(t *testing.T) {
	t.Parallel()
	s, large := newSource(t), strings.Repeat("x", 10_000)
	s.put(github(s.to("/")))

	var repeats sync.WaitGroup
	for range 20 {
		repeats.Go(func() { assert.Equal(t, 200, s.send("1", "push", large).Status) })
	}
	repeats.Wait()
	old := s.path
	s.path = strings.TrimPrefix(s.Post("/v1/sources/s/replace-url", nil, "").Object()["url"].(string), s.URL)
	s.send("1", "push", large).OK()

	s.As("").Post(old, signed(secret, "2", "push", ""), "").Refused(404, "no source")
	assert.Len(t, s.made(), 1)
	assert.Equal(t, large, string(s.receiver.Next().Body))
	assert.Subset(t, s.activity(), rig.Object{"stored": 1.0, "duplicates": 20.0})
}

func TestForgedRequestsAreCountedAndSpendNothing(t *testing.T) {
	t.Parallel()
	s := newSource(t)
	spec := github(s.to("/"))
	spec["rateLimit"] = 1
	s.put(spec)
	log := s.Log()

	for range 10 {
		s.As("").Post(s.path, signed("wrong", "1", "push", "{}"), "{}").Refused(401, "matches none")
	}
	s.As("").Post(s.path, nil, "{}").Refused(401, "missing")
	assert.Empty(t, s.made())
	assert.NotContains(t, strings.TrimPrefix(s.Log(), log), "/in/")
	s.send("1", "push", "{}").OK()

	refusals := s.problems("refusals")
	assert.Equal(t, []any{1.0, 10.0}, rig.Column(refusals, "count"))
	assert.Subset(t, refusals[1], rig.Object{"status": 401.0, "ip": "127.0.0.1"})
	assert.Subset(t, s.activity(), rig.Object{"stored": 1.0, "refused": 11.0})

	id := 1
	rig.Await(t, "the rate limit", func() bool {
		id++
		return s.send(fmt.Sprint(id), "push", "{}").Status == 429 || s.send(fmt.Sprint(id, "b"), "push", "{}").Status == 429
	})
	assert.Contains(t, s.problems("refusals")[0]["cause"], "rate limit")
}

func TestAnEventThatCannotBeStoredIsToBeSentAgain(t *testing.T) {
	t.Parallel()
	s := newSource(t, rig.Settings{"REDIS_URL": testkit.StartRedis(t).URL()})
	addGroup := func() { s.Post("/v2/topics/g/endpoints", nil, `{"endpoints": [{"url": "`+s.receiver.URL+`"}]}`).OK() }
	change := func(app string) { s.Admin.Do("PATCH", "/v1/admin/apps/"+s.App.Name(), nil, app).OK() }
	addGroup()
	s.put(github(s.to("/"), rig.Object{"destination": "g"}))

	s.Delete("/v2/topics/g").OK()
	s.send("1", "push", "{}").Refused(503, "send it again")
	assert.Contains(t, s.problems("refusals")[0]["cause"], "URL group g")
	addGroup()

	change(`{"quotas": {"storeBytes": 100}}`)
	s.send("1", "push", "{}").Refused(503, "send it again")
	assert.Contains(t, s.problems("refusals")[0]["cause"], "storeBytes")

	change(`{"quotas": {"storeBytes": 0}, "suspended": true}`)
	s.send("1", "push", "{}").Refused(503, "send it again")
	change(`{"suspended": false}`)

	assert.Empty(t, s.made())
	rig.Await(t, "room for the event", func() bool { return s.send("1", "push", "{}").Status == 200 })
	assert.Len(t, s.made(), 2)

	s.Admin.Post("/v1/admin/apps", nil, `{"name": "shop"}`).OK()
	shop := s.As(s.Admin.Post("/v1/admin/apps/shop/tokens", nil, `{"name": "t"}`).Object()["secret"].(string))
	path := strings.TrimPrefix(shop.Do("PUT", "/v1/sources/s", nil, `{"provider": "none"}`).Object()["url"].(string), s.URL)
	s.As("").Post(path, nil, "").OK()
	s.As("").Post(s.path[:len("/in/")+26]+path[len("/in/")+26:], nil, "").Refused(404, "no source")
	s.Admin.Delete("/v1/admin/apps/shop").OK()
	s.As("").Post(path, nil, "").Refused(404, "no source")
}

func TestAHandshakeIsAnsweredAndNotQueued(t *testing.T) {
	t.Parallel()
	s := newSource(t)
	s.put(rig.Object{"provider": "meta", "secrets": []string{secret}, "verifyToken": "word", "routes": []any{s.to("/")}})
	s.put(rig.Object{"provider": "meta", "routes": []any{s.to("/")}})

	answer := s.As("").Get(s.path + "?hub.mode=subscribe&hub.challenge=123&hub.verify_token=word").OK()

	assert.Equal(t, "123", string(answer.Body))
	s.As("").Get(s.path+"?hub.mode=subscribe&hub.challenge=123&hub.verify_token=other").Refused(403, "verifyToken")
	assert.Empty(t, s.made())
}

func TestAReaderFindsASourcesMessagesButNotItsURL(t *testing.T) {
	t.Parallel()
	s := newSource(t)
	s.receiver = rig.NewReceiver(t, rig.Status(500))
	s.put(github(s.to("/", "headers", rig.Header{"Upstash-Retries": "0"})))
	key, ping := s.path[len("/in/"):][:26], `{"url": "`+s.URL+s.path+`", "clientState": "`+secret+`"}`

	s.send("1", "ping", ping).OK()
	assert.Equal(t, ping, string(s.receiver.Next().Body))
	s.Publish(s.receiver.URL, rig.Header{"Upstash-Retries": "0"}, "other")
	s.AwaitDeadLetters(2)

	letters := s.Get("/v2/dlq?sourceName=s").Items("messages")
	require.Len(t, letters, 1)
	assert.Subset(t, letters[0], rig.Object{"sourceName": "s", "eventType": "ping"})
	logged, err := base64.StdEncoding.DecodeString(s.made()[0]["body"].(string))
	require.NoError(t, err)
	for _, shown := range []string{fmt.Sprint(letters), string(logged), s.Log(), string(s.Get("/metrics").Body), string(s.Get("/v1/audit").Body)} {
		assert.NotContains(t, shown, key)
		assert.NotContains(t, shown, secret)
	}
	assert.NotEmpty(t, s.Get("/v2/logs?sourceName=s&bodyText=clientState").Items("logs"))
	assert.Empty(t, s.Get("/v2/logs?bodyText="+key).Items("logs"))
	assert.Empty(t, s.Get("/v2/logs?sourceName=other").Items("logs"))
}

func TestACompressedEventIsRoutedByItsContentAndDeliveredAsItCame(t *testing.T) {
	t.Parallel()
	s := newSource(t)
	s.put(github(s.to("/", "when", "body.n == 1")))
	var packed strings.Builder
	writer := gzip.NewWriter(&packed)
	_, err := fmt.Fprintf(writer, `{"n": 1, "url": %q, "padding": %q}`, s.path, strings.Repeat("x", 1000))
	require.NoError(t, errors.Join(err, writer.Close()))
	header := signed(secret, "1", "ping", packed.String())
	header["Content-Encoding"] = "gzip"

	s.As("").Post(s.path, header, packed.String()).OK()

	got := s.receiver.Next()
	assert.Equal(t, []string{packed.String(), "gzip"}, []string{string(got.Body), got.Header.Get("Content-Encoding")})
	logged, err := base64.StdEncoding.DecodeString(s.made()[0]["body"].(string))
	require.NoError(t, err)
	assert.Regexp(t, "^REDACTED", string(logged), "it holds the source's URL")
}

func TestAnEventIsRefusedIfARouteCannotReadItsBody(t *testing.T) {
	t.Parallel()
	s := newSource(t)
	send := func(id, encoding, body string) *rig.Reply {
		header := signed(secret, id, "push", body)
		header["Content-Encoding"] = encoding
		return s.As("").Post(s.path, header, body)
	}
	s.put(github(s.to("/"), s.to("/text", "when", `body == "passed"`)))

	send("1", "br", "packed").Refused(415, "gzip or deflate")
	send("1", "gzip", "packed").Refused(400, "not compressed")
	assert.Subset(t, s.activity(), rig.Object{"stored": 0.0, "unmatched": 0.0, "refused": 2.0})

	s.put(github(s.to("/header", "when", `headers["X-GitHub-Event"] == "push"`)))
	send("1", "br", "packed").OK()
	assert.Equal(t, "packed", string(s.receiver.Next().Body))
	logged, err := base64.StdEncoding.DecodeString(s.made()[0]["body"].(string))
	require.NoError(t, err)
	assert.Regexp(t, "^REDACTED", string(logged), "it may hold a secret")

	var packed strings.Builder
	writer := gzip.NewWriter(&packed)
	_, err = fmt.Fprint(writer, "passed")
	require.NoError(t, errors.Join(err, writer.Close()))
	s.put(github(s.to("/text", "when", `body == "passed"`)))
	send("2", "gzip", packed.String()).OK()
	assert.Equal(t, "/text", s.receiver.Next().Target)
}

func TestASecretThatIsEscapedIsHiddenToo(t *testing.T) {
	t.Parallel()
	s := newSource(t)
	s.receiver = rig.NewReceiver(t, rig.Status(500))
	s.put(rig.Object{
		"provider": "microsoft-graph", "secrets": []string{"hunter2+a/b"}, "routes": []any{s.to("/", "headers", rig.Header{"Upstash-Retries": "0"})},
	})
	const body = `{"value":[{"clientState":"hunter2\u002Ba/b"},{"clientState":"hunter2+a\/b"},{"clientState":"hunter2+a/b"}]}`

	s.As("").Post(s.path+"?state=hunter2%2Ba%2fb", nil, body).OK()

	assert.Equal(t, body, string(s.receiver.Next().Body))
	letter := s.AwaitDeadLetters(1)[0]
	assert.Equal(t, `{"value":[{"clientState":"REDACTED"},{"clientState":"REDACTED"},{"clientState":"REDACTED"}]}`, letter["body"])
	assert.NotContains(t, fmt.Sprint(letter, s.made()), "hunter2")
}
