package api_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestAHeldNodeAnswersOnlyReads(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Settings{rig.Held: "yes"})

	for scopes, calls := range routesByScope {
		for _, call := range calls {
			method, path, _ := strings.Cut(call, " ")
			reply := r.Do(method, path, nil, "")
			if method == http.MethodGet || slices.Contains(strings.Split(scopes, "+"), "read") {
				assert.NotContains(t, string(reply.Body), "--hold", call)
			} else {
				reply.Refused(503, "held")
			}
		}
	}
	for _, call := range []string{"GET /in/address", "POST /in/address", "GET /v2/workflows/hooks/app/hook", "POST /api/v1/app"} {
		method, path, _ := strings.Cut(call, " ")
		reply := r.Do(method, path, nil, "")
		assert.Equal(t, 503, reply.Status, call)
		assert.Contains(t, string(reply.Body), "held", call)
	}

	r.Get("/redis/set/k/v").Refused(400, "held")
	r.Post("/redis", nil, `["DEL", "k"]`).Refused(400, "held")
	r.Post("/redis", nil, `["GET", "k"]`).OK()
	r.Post("/redis", nil, `["SCAN", "0"]`).OK()
	r.Post("/v2/nothing", nil, "").Refused(404, "no such route")
	assert.Equal(t, "held", r.Get("/healthz").OK().Object()["status"])
}
