package sources_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestASourceCanBeReadAndSavedWithoutShowingItsSecrets(t *testing.T) {
	t.Parallel()
	s := newSource(t)
	first := s.put(rig.Object{"provider": " GitHub", "secrets": []string{"other", secret + "\n"}, "routes": []any{rig.Object{
		"destination": strings.Replace(s.receiver.URL, "://", "://user:hunter2@", 1), "headers": rig.Header{"Upstash-Forward-X-Api-Key": "hunter2"},
	}}})
	assert.NotContains(t, fmt.Sprint(first), "hunter2")
	assert.Equal(t, []rig.Object{first}, s.Get("/v1/sources").Items("sources"))

	second := s.put(s.Get("/v1/sources/s").Object())

	assert.Subset(t, second, rig.Object{"url": first["url"], "secretCount": 2.0, "provider": "github"})
	s.send("1", "push", "{}").OK()
	got := s.receiver.Next().Header
	assert.Equal(t, []string{"hunter2", "Basic dXNlcjpodW50ZXIy"}, []string{got.Get("X-Api-Key"), got.Get("Authorization")})
	assert.NotContains(t, fmt.Sprint(s.made()), "hunter2")
	s.try(github(s.to("/elsewhere", "headers", rig.Header{"Upstash-Forward-X-Api-Key": "REDACTED"}))).Refused(400, "real value")

	s.Delete("/v1/sources/s").OK()
	s.send("2", "push", "{}").Refused(404, "no source")
	s.Get("/v1/sources/s").Refused(404, "source s not found")
	s.Post("/v1/sources/s/replace-url", nil, "").Refused(404, "source s not found")
	assert.NotEqual(t, first["url"], s.put(github(s.to("/")))["url"])
	s.send("1", "push", "{}").OK()
	assert.Subset(t, s.activity(), rig.Object{"stored": 1.0, "duplicates": 0.0})
}

func TestAMistakeInASourceIsNamed(t *testing.T) {
	t.Parallel()
	s := newSource(t)
	for cause, spec := range map[string]rig.Object{
		"not one of":           {"provider": "paypal"},
		"at least one secret":  {"provider": "stripe"},
		"rateLimit":            {"provider": "none", "rateLimit": -1},
		"route 2: when":        github(s.to("/"), s.to("/", "when", "body.a ==")),
		"route 1: events":      github(s.to("/", "events", []string{" "})),
		"non-empty":            github(rig.Object{}),
		"nowhere not found":    github(rig.Object{"destination": "nowhere"}),
		"http:// or https://":  github(rig.Object{"destination": "ftp://127.0.0.1/"}),
		"Upstash-Retries":      github(s.to("/", "headers", rig.Header{"Upstash-Retries": "many"})),
		"only a schedule":      github(s.to("/", "headers", rig.Header{"Upstash-Cron": "@daily"})),
		"not a publish option": github(s.to("/", "headers", rig.Header{"X-Team": "a"})),
		"check its spelling":   github(s.to("/", "headers", rig.Header{"Upstash-Retrys": "3"})),
		"have no type":         {"provider": "none", "routes": []any{s.to("/", "events", []string{"*", "message.*"})}},
		"may have 50":          github(make([]rig.Object, 51)...),
	} {
		s.try(spec).Refused(400, cause)
	}
	assert.Empty(t, s.Get("/v1/sources").Items("sources"))
	for _, address := range []string{"x", strings.Repeat("A", 26), strings.Repeat("A", 26) + "%ff", strings.Repeat("A", 30)} {
		s.As("").Post("/in/"+address, nil, "").Refused(404, "no source")
	}
}

func TestNoOptionMergesDistinctEvents(t *testing.T) {
	t.Parallel()
	s := newSource(t)
	for name, cause := range map[string]string{
		"upstash-deduplication-id": "distinct events", "Upstash-Content-Based-Deduplication": "distinct events",
		"Duepost-Deduplication-Window": "distinct events", "Duepost-Debounce-Key": "distinct events", "Duepost-Debounce-Quiet": "distinct events",
		"Upstash-Not-Before": "one message", "Upstash-Workflow-Init": "one message", "Upstash-Schedule-Id": "only a schedule",
	} {
		s.try(github(s.to("/", "headers", rig.Header{name: "false"}))).Refused(400, cause) // which is as good an id as any
	}

	s.Post("/v2/topics/g/endpoints", nil, `{"endpoints": [{"url": "`+s.receiver.URL+`"}]}`).OK()
	s.put(rig.Object{"provider": "none", "routes": []any{rig.Object{"destination": "g", "events": []string{"*"}}}})
	for _, defaults := range []string{
		`"Upstash-Deduplication-Id": "a"`, `"Upstash-Content-Based-Deduplication": "true"`, `"Duepost-Debounce-Key": "a", "Duepost-Debounce-Quiet": "1h"`,
	} {
		s.Do("PATCH", "/v2/topics/g", nil, `{"headers": {"Upstash-Forward-X-Team": "ours", `+defaults+`}}`).OK()
		for range 2 {
			s.As("").Post(s.path, nil, "same").OK()
			assert.Equal(t, "ours", s.receiver.Next().Header.Get("X-Team"), defaults)
		}
	}
}
