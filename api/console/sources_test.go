package console_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestASourceIsMadeWatchedAndEdited(t *testing.T) {
	r, b := open(t)
	receiver := rig.NewReceiver(t, rig.Status(http.StatusBadGateway))
	const page, edit = "/console/sources/code", "/console/sources/code/edit"
	fields := form{
		"name": " code ", "provider": "github", "secrets": "other\r\n\r\n " + secret + "\r\n", "hmac-algorithm": "sha256", "verify-token": "unused",
		"destination-1": withPassword(receiver.URL, password), "events-1": "push, pull_*,", "when-1": "body.n >",
		"options-1":     "upstash-retries: 0\r\nUpstash-Forward-X-Api-Key: hush-key",
		"destination-3": nowhere, "events-3": "never",
	}
	refused := b.post("/console/new-source", fields)
	assert.Contains(t, refused.problem(), "route 1")
	assert.Contains(t, refused.html, `name="events-2" value="never"`)
	assert.NotContains(t, refused.html, secret)

	fields["when-1"] = "body.n > 0"
	made := b.post("/console/new-source", fields)
	require.Empty(t, made.problem())
	assert.Contains(t, b.post("/console/new-source", fields).problem(), "already")
	url := made.all(`data-copy="([^"]*)"`)[0]
	require.Equal(t, r.Get("/v1/sources/code").Object()["url"], url)
	post := func(secret string) int {
		const body = `{"n":1}`
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write([]byte(body))
		header := rig.Header{"Content-Type": "application/json", "X-Hub-Signature-256": fmt.Sprintf("sha256=%x", mac.Sum(nil)), "X-GitHub-Event": "push"}
		return r.As("").Post(strings.TrimPrefix(url, r.URL), header, body).Status
	}

	require.Equal(t, 401, post("wrong"))
	assert.Contains(t, b.get(page).html, r.Get("/v1/sources/code/activity").Items("refusals")[0]["cause"])
	assert.Contains(t, b.get("/console/sources").html, "Refused the last request")

	opened := b.get(edit)
	assert.NotRegexp(t, secret+"|hush", opened.html+b.get(page).html)
	require.Empty(t, b.post(edit, opened.filled(form{"provider": "github", "remove-2": "yes"})).problem())
	assert.Len(t, r.Get("/v1/sources/code").Items("routes"), 1)
	require.Equal(t, 200, post(secret), "an empty field keeps the secrets")
	delivery := receiver.Next()
	_, sent, _ := (&http.Request{Header: delivery.Header}).BasicAuth()
	assert.Equal(t, []string{password, "hush-key"}, []string{sent, delivery.Header.Get("X-Api-Key")})
	assert.Contains(t, b.get(page).html, "Receiving")

	stale := b.post(edit, opened.filled(form{"provider": "github", "secrets": "next"}))
	assert.Contains(t, stale.problem(), "Someone has changed")
	assert.Contains(t, b.post(edit, stale.filled(form{"provider": "github"})).problem(), "Enter it again")
	require.Empty(t, b.post(edit, stale.filled(form{"provider": "github", "secrets": "next"})).problem())
	assert.Equal(t, 401, post(secret))

	id := r.AwaitDeadLetters(1)[0]["messageId"].(string)
	r.Publish(nowhere, rig.Header{"Upstash-Delay": "1h"}, "")
	assert.Equal(t, []string{id}, b.search("source=code"))
	assert.Contains(t, b.get("/console/dead-letters?source=code").html, id)
	assert.NotContains(t, b.get("/console/dead-letters?source=other").html, id)
	assert.Contains(t, b.get("/console/messages/"+id).html, `href="`+page+`"`)
}

func TestAnEventOnWhichARouteFailedIsShownAsNotSent(t *testing.T) {
	r, b := open(t)
	url := r.Do("PUT", "/v1/sources/s", nil, `{"provider": "none", "routes": [{"destination": "`+nowhere+`", "when": "body.n > 1"}]}`).Object()["url"].(string)
	r.As("").Post(strings.TrimPrefix(url, r.URL), rig.Header{"Content-Type": "application/json"}, `{"n": "one"}`).OK()

	page := b.get("/console/messages/" + r.AwaitDeadLetters(1)[0]["messageId"].(string))

	assert.Contains(t, page.html, "<strong>Not sent</strong>")
	assert.Contains(t, page.html, "route 1 of the source s has an error")
	assert.NotContains(t, page.html, "Attempt 1")
	assert.Contains(t, b.get("/console/sources/s").html, "became a dead letter")
}
