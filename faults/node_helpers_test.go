package faults_test

import (
	"strings"
	"testing"

	"github.com/duepost/duepost/internal/testkit/duepost"
	"github.com/duepost/duepost/internal/testkit/rig"
)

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

// publishWithoutRetries publishes a message that no timeout will rescue, and that
// one spent retry would make a dead letter.
func publishWithoutRetries(t *testing.T, node *duepost.Server, receiver *rig.Receiver) (id string) {
	t.Helper()
	return operate(t, node).publish(receiver.URL, rig.Header{"Upstash-Timeout": "2h", "Upstash-Retries": "0"}, "")
}

// awaitFinalHistory waits until a message has ended, and returns its states, oldest first.
func awaitFinalHistory(t *testing.T, node *duepost.Server, id string) (history string) {
	t.Helper()
	api := operate(t, node)
	rig.Await(t, "the message to end", func() bool {
		history = ""
		for _, event := range api.read("/v2/logs?messageId=" + id).Items("logs") {
			history = strings.TrimSpace(event["state"].(string) + " " + history)
		}
		return strings.Contains(history, "DELIVERED") || strings.Contains(history, "FAILED")
	})
	return history
}
