package qstash_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestAGroupFansOutAndDeduplicatesPerEndpoint(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	a, b, once := receiver.URL+"/a", receiver.URL+"/b", rig.Header{"Upstash-Deduplication-Id": "once"}
	addGroup(r, "g", a)
	first := r.Post("/v2/publish/g", once, "hi").List()
	addGroup(r, "g", a, b)

	second := r.Post("/v2/publish/g", once, "hi").List()

	assert.Equal(t, []rig.Object{
		{"messageId": first[0]["messageId"], "url": a, "deduplicated": true},
		{"messageId": second[1]["messageId"], "url": b},
	}, second)
	assert.ElementsMatch(t, []string{"/a", "/b"}, []string{receiver.Next().Target, receiver.Next().Target})
	assert.Equal(t, 202, r.Post("/v2/publish/g", once, "hi").Status)
}

func TestRemovingTheLastEndpointDeletesTheGroup(t *testing.T) {
	t.Parallel()
	r, base := rig.New(t), rig.NewReceiver(t).URL
	addGroup(r, "g", base+"/z", base+"/a", base+"/m")
	id := r.Post("/v2/publish/g", rig.Header{"Upstash-Delay": "1h"}, "").List()[0]["messageId"].(string)
	remove := func(endpoints string) *rig.Reply {
		return r.Do("DELETE", "/v2/topics/g/endpoints", nil, `{"endpoints":[`+endpoints+`]}`)
	}

	remove(`{"url":"","name":"e1"}`).OK()
	assert.Equal(t, []any{rig.Object{"url": base + "/z", "name": "e0"}, rig.Object{"url": base + "/m", "name": "e2"}},
		r.Get("/v2/topics").List()[0]["endpoints"])
	remove(`{}`).Refused(400, "url or its name")
	remove(`{"url":"` + base + `/z"},{"name":"e2"}`).OK()

	r.Get("/v2/topics/g").Refused(404, "topic g not found")
	r.Delete("/v2/topics/g").OK()
	r.Get("/v2/messages/" + id).OK()
}

func TestAGroupWithDefaultsOutlivesItsLastEndpoint(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	addGroup(r, "g", receiver.URL)
	setDefaults(r, "g", `{"Upstash-Method":"PUT"}`).OK()

	r.Do("DELETE", "/v2/topics/g/endpoints", nil, `{"endpoints":[{"name":"e0"}]}`).OK()

	assert.Equal(t, []any{}, r.Get("/v2/topics").List()[0]["endpoints"])
	r.Post("/v2/publish/g", nil, "").Refused(400, "topic g has no endpoints")
	r.Post("/v2/batch", nil, `[{"destination":"g"}]`).Refused(400, "topic g has no endpoints")
	r.Post("/v2/schedules/g", rig.Header{"Upstash-Cron": "* * * * * *", "Upstash-Schedule-Id": "s"}, "").OK()
	awaitField(t, r, "/v2/schedules/s", "error", "topic g has no endpoints")
	r.Delete("/v2/schedules/s").OK()

	addGroup(r, "g", receiver.URL)
	r.Post("/v2/publish/g", nil, "").OK()
	assert.Equal(t, "PUT", receiver.Next().Method)
	r.Delete("/v2/topics/g").OK()
	assert.Empty(t, r.Get("/v2/topics").List())
}

func TestAnEmptyGroupComesAndGoesWithItsDefaults(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Do("PATCH", "/v2/topics/g", nil, `{"create":true,"headers":{"Upstash-Method":"PUT"}}`).OK()
	assert.Equal(t, []any{}, r.Get("/v2/topics/g").Object()["endpoints"])

	setDefaults(r, "g", `{}`).OK()

	r.Get("/v2/topics/g").Refused(404, "topic g not found")
}

func TestAHeaderBeatsTheQueryWhichBeatsTheGroup(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	addGroup(r, "g", receiver.URL)
	setDefaults(r, "g", `{"upstash-forward-a":"group","Upstash-Forward-B":"group","Upstash-Forward-C":["1","2"]}`).OK()

	r.Post("/v2/publish/g?upstash-forward-a=query&upstash-forward-b=query", rig.Header{"Upstash-Forward-A": "header"}, "").OK()

	assert.Subset(t, receiver.Next().Header, http.Header{"A": {"header"}, "B": {"query"}, "C": {"1", "2"}})
	setDefaults(r, "g", `{"Upstash-Method":"PUT"}`).OK()
	assert.Equal(t, rig.Object{"Upstash-Method": []any{"PUT"}}, r.Get("/v2/topics/g").Object()["headers"])
}

func TestBadGroupsAreRefused(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	addGroup(r, "g", receiver.URL)
	before := r.Get("/v2/topics").List()

	setDefaults(r, "g", `{"Upstash-Retries":"many"}`).Refused(400, "Upstash-Retries")
	setDefaults(r, "g", `{"X-Team":"red"}`).Refused(400, "Upstash-Forward-")
	setDefaults(r, "g", `null`).Refused(400, "headers")
	setDefaults(r, "nope", `{}`).Refused(404, "topic nope not found")
	r.Post("/v2/topics/g/endpoints", nil, `{"endpoints":[]}`).Refused(400, "endpoints")
	r.Post("/v2/topics/g/endpoints", nil, `{"endpoints":[{"url":"`+receiver.URL+`/new"},{"url":""}]}`).Refused(400, "endpoint 1")

	assert.Equal(t, before, r.Get("/v2/topics").List())
}
