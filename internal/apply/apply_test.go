package apply_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/backup"
	"github.com/duepost/duepost/internal/client"
	"github.com/duepost/duepost/internal/limits"
	"github.com/duepost/duepost/internal/manifest"
	"github.com/duepost/duepost/internal/schedules"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestMain(m *testing.M) {
	testkit.Main(m)
}

const shop = `name: shop
queues: [{name: mail, parallelism: 3}]
groups:
  - name: team
    endpoints: ["http://user:${KEY}@127.0.0.1:1/a", {url: "http://127.0.0.1:1/b", name: b}]
    defaults: {retries: 1, headers: {x-plain: "${KEY}"}}
schedules:
  - id: report
    cron: 30 8 29 2 *
    timezone: Europe/Berlin
    destination: http://127.0.0.1:1/report
    body: pay $5 with ${KEY}
    queue: mail
    timeout: 90s
    flowKey: k
    flowLimits: rate=2
    headers: {authorization: "Bearer ${KEY}"}
  - {id: all, cron: 0 0 29 2 *, destination: team, skipIfRunning: yes}
sources:
  - name: code
    provider: GitHub
    secrets: ${KEY}
    routes: [{events: push, when: body.n > 0, destination: team, retries: 0}]
alerts: [{name: chat, to: "http://127.0.0.1:1/${KEY}", format: Slack, events: [Schedule-Failed, dead-letters]}]
eventTypes: [{name: paid, description: Paid, schemas: {1: {type: object}}}]
`

type server struct {
	*rig.Rig
	t   testing.TB
	api *client.Client
	key string
}

func start(t testing.TB, settings ...rig.Settings) *server {
	r := rig.New(t, settings...)
	api, err := client.New(r.URL, r.Token)
	require.NoError(t, err)
	return &server{r, t, api, "hunter2"}
}

// try returns the changes, or else the mistakes, a line each.
func (s *server) try(text string, request manifest.Request) (changes, mistakes []string) {
	s.t.Helper()
	document, err := manifest.Read(strings.NewReader(text), func(string) string { return s.key })
	require.NoError(s.t, err)
	require.Empty(s.t, document.Mistakes)
	request.File, request.Secrets = document.File, document.Secrets
	plan, err := s.api.Apply(s.t.Context(), &request)
	if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Mistakes != nil {
		for _, m := range document.With(refusal.Mistakes) {
			mistakes = append(mistakes, m.Describe("f"))
		}
		return nil, mistakes
	}
	require.NoError(s.t, err)
	for _, c := range plan.Changes {
		changes = append(changes, strings.Join(append([]string{string(c.Action), c.Kind, c.Name}, c.Fields...), " "))
	}
	return changes, nil
}

var plain, pruning = manifest.Request{}, manifest.Request{Prune: true}

func (s *server) changes(text string, request manifest.Request, want ...string) {
	s.t.Helper()
	changes, mistakes := s.try(text, request)
	require.Empty(s.t, mistakes)
	assert.Equal(s.t, want, changes)
}

func (s *server) refuses(text string, request manifest.Request, want ...string) []string {
	s.t.Helper()
	_, mistakes := s.try(text, request)
	require.Len(s.t, mistakes, len(want), strings.Join(mistakes, "\n"))
	for i := range want {
		assert.Contains(s.t, mistakes[i], want[i])
	}
	return mistakes
}

func (s *server) dump() string {
	file, err := s.api.Dump(s.t.Context())
	require.NoError(s.t, err)
	var text bytes.Buffer
	require.NoError(s.t, manifest.Write(&text, file))
	return text.String()
}

func (s *server) schedule(id string) *schedules.Schedule {
	schedule, err := schedules.Get(s.t.Context(), s.App, id)
	require.NoError(s.t, err)
	return schedule
}

var created = []string{
	"create queue mail", "create group team", "create schedule report", "create schedule all", "create source code", "create alert chat", "create event type paid",
}

func TestOnlyWhatDiffersChanges(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.changes(shop, manifest.Request{DryRun: true}, created...)
	assert.Equal(t, "{}\n", s.dump())
	s.changes(shop, plain, created...)
	report, audit := s.schedule("report"), s.Get("/v1/audit").Items("entries")
	assert.Equal(t, "CRON_TZ=Europe/Berlin 30 8 29 2 *", report.Cron)
	assert.Equal(t, "pay $5 with hunter2", string(report.Content.Body))
	assert.Equal(t, "Bearer hunter2", report.Content.Header.Get("Authorization"))
	assert.Equal(t, 1, s.schedule("all").Content.Retries, "the default of a group in the same file")
	assert.NotContains(t, fmt.Sprint(audit), "hunter2")

	s.changes(shop, pruning)
	assert.Equal(t, report, s.schedule("report"))
	assert.Equal(t, audit, s.Get("/v1/audit").Items("entries"))

	s.Post("/v2/schedules/report/pause", nil, "").OK()
	s.Post("/v2/queues", nil, `{"queueName": "mail", "parallelism": 9, "paused": true}`).OK()
	s.Post("/v2/topics/team/endpoints", nil, `{"endpoints": [{"url": "http://127.0.0.1:1/c"}]}`).OK()
	s.Delete("/api/v1/event-type/paid").OK()
	s.changes(shop, plain, "update queue mail parallelism", "update group team endpoints", "update event type paid archived")

	s.key = "hunter3"
	s.changes(shop, plain, "update group team defaults endpoints", "update schedule report body headers",
		"update schedule all groupDefaults headers retries", "update source code secrets", "update alert chat to")
	s.changes(shop, plain)
	assert.True(t, s.schedule("report").Paused)
	assert.Equal(t, true, s.Get("/v2/queues/mail").Object()["paused"])
}

func TestEveryMistakeIsFoundBeforeAnyChange(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.key = strings.Repeat("hunter2", 20)
	mistakes := s.refuses(`queues: [{name: fine}, {name: q, parallelism: 0}]
schedules:
  - id: a
    cron: 61 * * * *
    timezone: Mars/Olympus
    destination: nobody
    retries: many
    timeout: ${KEY}
    options: {Upstash-Retrys: 1}
  - id: a
  - cron: 0 0 * * *
groups: [{name: empty}]
sources:
  - name: s
    provider: stripe
    routes:
      - destination: http://127.0.0.1:1/
        when: body.n >
alerts: [{name: a, to: "http://127.0.0.1:1/", events: [rain]}]
eventTypes: [{name: a b}]
`, plain, "f:1: parallelism", "f:4: cron", "f:5: timezone", "f:6: destination: URL group nobody not found", "f:7: retries", "f:8: timeout",
		"f:9: options.upstash-retrys", "f:10: id: schedule a is declared twice", "f:11: each of the schedules needs its id", "f:12: a group needs",
		"f:14: the provider stripe needs", "f:18: routes.0.when", "f:19: events", "f:20: ")
	assert.NotContains(t, fmt.Sprint(mistakes), "hunter2")
	assert.Equal(t, "{}\n", s.dump())
}

func TestOwnersAndPruning(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.changes(shop, plain, created...)
	s.Post("/v2/queues", nil, `{"queueName": "by-hand"}`).OK()
	s.refuses("queues: []", pruning, "need a name")
	s.refuses("name: blog\nqueues: [{name: mail, parallelism: 3}]", plain, "f:2: name: queue mail belongs to the file named shop")
	s.refuses("queues: [{name: mail}]", plain, "belongs to the file named shop")
	s.changes("name: blog", pruning)
	s.changes("name: shop", plain)
	s.refuses(strings.Replace(shop, "queues: [{name: mail, parallelism: 3}]", "", 1), pruning, "queue mail cannot be pruned while schedule report")

	id := s.Post("/v2/enqueue/mail/http://127.0.0.1:1/", rig.Header{"Upstash-Delay": "1h"}, "").OK().Object()["messageId"]
	s.Post("/v2/schedules/team", rig.Header{"Upstash-Cron": "0 0 29 2 *", "Upstash-Schedule-Id": "mine"}, "").OK()
	s.refuses("name: shop", pruning, "while schedule mine delivers to it", "queue mail cannot be pruned while it holds messages")
	s.Delete(fmt.Sprint("/v2/messages/", id)).OK()
	s.Delete("/v2/schedules/mine").OK()

	s.changes("name: blog\neventTypes: [{name: paid, description: Paid, schemas: {1: {type: object}}}]", manifest.Request{TakeOver: true}, "adopt event type paid")
	s.Delete("/v2/schedules/all").OK()
	s.Post("/v2/schedules/http://127.0.0.1:1/", rig.Header{"Upstash-Cron": "0 0 29 2 *", "Upstash-Schedule-Id": "all"}, "another").OK()

	// A restored app knows its owners.
	restored := start(t)
	require.NoError(t, backup.ImportApp(t.Context(), restored.App, func(yield func(*backup.Item, error) bool) {
		require.NoError(t, backup.ExportApp(t.Context(), s.App, func(item *backup.Item) error { yield(item, nil); return nil }))
	}))
	for _, s := range []*server{s, restored} {
		s.changes("name: shop", pruning, "delete alert chat", "delete source code", "delete schedule report", "delete group team", "delete queue mail")
		s.changes("name: shop", pruning)
		assert.Equal(t, "another", string(s.schedule("all").Content.Body))
		s.Get("/v2/queues/by-hand").OK()
	}
}

func TestADumpHasNoSecretAndChangesNothing(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.changes(shop, plain, created...)
	for id, options := range map[string]rig.Header{
		"redacted": {"Upstash-Redact-Fields": "body, header[X-Pin]", "Upstash-Forward-X-Pin": "hunter2", "Upstash-Forward-X-Api-Key": "hunter2"},
		"callback": {"Upstash-Callback": "http://u:hunter2@127.0.0.1:1/", "Upstash-Callback-Forward-Cookie": "hunter2", "Upstash-Delay": "5m"},
	} {
		options["Upstash-Cron"], options["Upstash-Schedule-Id"] = "0 0 29 2 *", id
		body := map[string]string{"redacted": strings.Repeat("hunter2", 2000), "callback": `{"password": "hunter2", "note": "${HOME}"}`}[id]
		s.Post("/v2/schedules/http://u:hunter2@127.0.0.1:1/?token=hunter2", options, body).OK()
	}
	s.Post("/v2/schedules/http://127.0.0.1:1/", rig.Header{"Upstash-Cron": "0 0 29 2 *", "Upstash-Schedule-Id": "binary"}, "\xff\x00").OK()
	s.Do("PATCH", "/v2/topics/team", nil, `{"headers": {"Upstash-Forward-X-New": ["1"]}}`).OK()

	dump := s.dump()
	assert.NotContains(t, dump, "hunter2")
	assert.Contains(t, dump, "timezone: Europe/Berlin")
	s.changes(dump, plain)
	assert.Equal(t, dump, s.dump())

	edited := strings.Replace(dump, "delay: 5m", "delay: 6m", 1)
	s.changes(edited, plain, "update schedule callback delay")
	assert.Equal(t, "hunter2", s.schedule("callback").Content.Callback.Header.Get("Cookie"))
	_, mistakes := s.try(strings.Replace(edited, "127.0.0.1:1/report", "127.0.0.1:2/report", 1), plain)
	assert.Contains(t, fmt.Sprint(mistakes), "is not kept when the destination")
	_, mistakes = start(t).try(dump, plain)
	assert.Contains(t, fmt.Sprint(mistakes), "secrets.0: it has REDACTED in place of a value")
}

func manySchedules(count int, body string) string {
	var text strings.Builder
	text.WriteString("name: many\nschedules:\n")
	for i := range count {
		fmt.Fprintf(&text, "- {id: s%d, cron: 0 0 29 2 *, timezone: Europe/Berlin, destination: 'http://127.0.0.1:1/%[1]d', body: %s}\n", i, body)
	}
	return text.String()
}

func TestAnApplyThatIsCutOffIsFinishedByTheNext(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Settings{"REDIS_URL": testkit.StartRedis(t).URL()})
	quota := func(bytes int) {
		s.Admin.Do("PATCH", "/v1/admin/apps/"+s.App.Name(), nil, fmt.Sprintf(`{"quotas": {"storeBytes": %d}}`, bytes)).OK()
	}
	text := manySchedules(100, strings.Repeat("a", 30_000))
	document, err := manifest.Read(strings.NewReader(text), nil)
	require.NoError(t, err)
	quota(1 << 20)
	_, err = s.api.Apply(t.Context(), &manifest.Request{File: document.File})
	require.ErrorContains(t, err, "schedule s")

	quota(1 << 30)
	changes, _ := s.try(text, plain)
	assert.True(t, len(changes) > 0 && len(changes) < 100, len(changes))
	assert.False(t, slices.ContainsFunc(changes, func(change string) bool { return !strings.HasPrefix(change, "create") }))
	changes, _ = s.try("name: many", pruning)
	assert.Len(t, changes, 100)
}

func TestOneApplyRunsAtATime(t *testing.T) {
	t.Parallel()
	s := start(t)
	require.NoError(t, limits.WhileLocked(t.Context(), s.App, "apply", "other", func(context.Context) error {
		s.Post("/v1/apply", nil, `{"file": {}}`).Refused(409, "another apply")
		return nil
	}))
}

func BenchmarkApply2000Schedules(b *testing.B) {
	s, text := start(b, rig.Settings{"REDIS_URL": "", "DATA_DIR": b.TempDir()}), manySchedules(2000, "daily")
	for b.Loop() {
		s.try(text, manifest.Request{DryRun: true})
		changes, _ := s.try(text, plain)
		require.Len(b, changes, 2000)
		b.StopTimer()
		s.try("name: many", pruning)
		b.StartTimer()
	}
}
