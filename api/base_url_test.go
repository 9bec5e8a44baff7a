package api_test

import (
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/rig"
)

// callPath does without the rig's client, which takes only the paths in the OpenAPI file.
func callPath(t *testing.T, r *rig.Rig, method, path string) (status int, body string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, r.URL+path, nil)
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+r.Token)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(answer)
}

func TestABaseURLThatEndsInASlashIsServed(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	destination := receiver.URL + "/a//b%2Fc/?d=e"

	status, body := callPath(t, r, "POST", "//v2/schedules/"+destination+"&upstash-cron=@yearly")

	require.Equal(t, 200, status, body)
	assert.Equal(t, destination, r.Get("/v2/schedules").List()[0]["destination"])
	_, body = callPath(t, r, "DELETE", "//v2/messages/")
	assert.Contains(t, body, "is empty")
}

func TestABaseURLThatEndsInARouteIsNamed(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)

	for _, ending := range []string{"/v2", "/v2/", "/v2/publish", "/v2/publish/"} {
		for path, method := range map[string]string{"/v2/publish/" + receiver.URL: "POST", "/v2/schedules": "GET", "/v1/limit": "POST"} {
			status, body := callPath(t, r, method, ending+path)
			assert.Equal(t, 400, status, ending+path)
			assert.Contains(t, body, "QSTASH_URL", ending+path)
		}
	}
	r.Post("/v2/publish/v2/", nil, "").Refused(404, "not found") // a group of that name
}
