package api_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/api"
	"github.com/duepost/duepost/internal/testkit/rig"
)

// The operations in which any query, or any body, is somebody else's to read.
var (
	takesAnything = regexp.MustCompile(`^/(healthz|api/v1/health|openapi.yaml|v2/workflows/hooks/.*|in/.*)$`)
	takesAnyQuery = regexp.MustCompile(`^POST /v2/(publish/|enqueue/.*/|trigger/|[sS]chedules/\{target\})`)
	takesAnyBody  = regexp.MustCompile(`^POST /v2/(publish|enqueue|trigger|wait|notify|[sS]chedules(/\{target\})?$)|^DELETE /v2/workflows/runs/|\{command\}`)
	takesArray    = regexp.MustCompile(`/batch`)
	takesCommands = regexp.MustCompile(`^POST /(redis|cache)(/pipeline|/multi-exec)?$`)
)

// It walks the OpenAPI file, which another test holds to the server's routes.
func TestEveryRouteRefusesWhatItDoesNotKnow(t *testing.T) {
	t.Parallel()
	spec, err := openapi3.NewLoader().LoadFromData(api.OpenAPI)
	require.NoError(t, err)
	r, walked := rig.New(t), 0
	examples := strings.NewReplacer("{command}", "get/k", "{time}", "latest", "{call}", "{}")
	vectorCalls := map[string]string{"GET": "info", "POST": "upsert", "DELETE": "reset"}

	for pattern, item := range spec.Paths.Map() {
		path := regexp.MustCompile(`\{\w+\}`).ReplaceAllString(examples.Replace(pattern), "x")
		for method := range item.Operations() {
			operation := method + " " + pattern
			if takesAnything.MatchString(pattern) || strings.HasPrefix(pattern, "/cache/{") { // it would start a cache, to do as /redis does
				continue
			}
			walked++
			caller := r.Client
			if strings.HasPrefix(pattern, "/v1/admin/") {
				caller = r.Admin
			}
			status := 400
			if strings.HasPrefix(pattern, "/api/v1/") {
				status = 422
			}
			refuses := func(query, body string) {
				reply := caller.Do(method, strings.Replace(path, "{}", vectorCalls[method], 1)+query, nil, body)
				assert.Equal(t, status, reply.Status, "%s%s %s", operation, query, body)
				assert.Contains(t, string(reply.Body), "colour", "%s%s %s", operation, query, body)
			}

			refuses("?upstash-colour=red", "")
			refuses("?upstash-callback-colour=red", "")
			if !takesAnyQuery.MatchString(operation) {
				refuses("?colour=red", "")
			}
			switch {
			case takesAnyBody.MatchString(operation), takesCommands.MatchString(operation):
			case takesArray.MatchString(operation):
				refuses("", `[{"colour": "red"}]`)
			default:
				refuses("", `{"colour": "red"}`)
			}
		}
	}
	assert.Greater(t, walked, 100)
}

func TestARefusedCallDoesNothingAndAnEmptyOneIsServed(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	r.Post("/v2/schedules/"+receiver.URL+"/?colour=red", rig.Header{"Upstash-Cron": "@yearly", "Upstash-Schedule-Id": "s"}, "").OK()

	r.Delete("/v2/schedules/s?dryRun=true").Refused(400, `"dryRun"`)
	r.Post("/v2/schedules/s/pause", nil, "until=monday").Refused(400, "takes no body")
	r.Post("/v2/schedules/group?colour=red", rig.Header{"Upstash-Cron": "@yearly"}, "").Refused(400, `"colour"`)
	assert.Equal(t, false, r.Get("/v2/schedules/s?").Object()["isPaused"])

	for _, body := range []string{"", " \n", "{}", "null"} {
		r.Post("/v2/schedules/s/pause", nil, body).OK()
	}
}
