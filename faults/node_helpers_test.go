package faults_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/duepost"
	"github.com/duepost/duepost/internal/testkit/rig"
)

// nodeHTTP keeps no connections, since nodes come and go.
var nodeHTTP = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: duepost.Patience}

// serveNode starts a node that may deliver to loopback.
func serveNode(t *testing.T, app, redisURL string, env duepost.Env) *duepost.Server {
	t.Helper()
	return duepost.Serve(t, duepost.Options{App: app, Env: env.With(duepost.Env{"REDIS_URL": redisURL, "ALLOW_DESTINATIONS": "127.0.0.1"})})
}

func credentialsOf(nodes []*duepost.Server) (credentials []duepost.Credentials) {
	for _, node := range nodes {
		credentials = append(credentials, node.Credentials)
	}
	return credentials
}

func awaitNodeHealthy(t *testing.T, node *duepost.Server) {
	t.Helper()
	rig.Await(t, "a healthy node", func() bool {
		response, err := nodeHTTP.Get(node.URL + "/healthz")
		require.NoError(t, err)
		defer response.Body.Close()
		return response.StatusCode == http.StatusOK
	})
}

func callNode(t *testing.T, node *duepost.Server, method, path string, header rig.Header, reply any) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, node.URL+path, nil)
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+node.Token)
	for name, value := range header {
		request.Header.Set(name, value)
	}
	response, err := nodeHTTP.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, http.StatusOK, response.StatusCode)
	require.NoError(t, json.NewDecoder(response.Body).Decode(reply))
}

// publishWithoutRetries publishes a message that no timeout will rescue, and that
// one spent retry would make a dead letter.
func publishWithoutRetries(t *testing.T, node *duepost.Server, receiver *rig.Receiver) (id string) {
	t.Helper()
	var receipt struct{ MessageID string }
	callNode(t, node, http.MethodPost, "/v2/publish/"+receiver.URL, rig.Header{"Upstash-Timeout": "2h", "Upstash-Retries": "0"}, &receipt)
	return receipt.MessageID
}

// awaitFinalHistory waits until a message has ended, and returns its states, oldest first.
func awaitFinalHistory(t *testing.T, node *duepost.Server, id string) (history string) {
	t.Helper()
	rig.Await(t, "the message to end", func() bool {
		var page struct{ Logs []struct{ State string } }
		callNode(t, node, http.MethodGet, "/v2/logs?messageId="+id, nil, &page)
		history = ""
		for _, event := range page.Logs {
			history = strings.TrimSpace(event.State + " " + history)
		}
		return strings.Contains(history, "DELIVERED") || strings.Contains(history, "FAILED")
	})
	return history
}
